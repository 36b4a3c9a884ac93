package abi

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"
)

// Waiting for the host stops every goroutine and timer, because they share one thread. So one goroutine
// waits for all requests and tool calls, a little at a time, and lets the others run in between.
const (
	// longestWait is how late a timer or a deadline can be while anything is outstanding.
	longestWait = 8 * time.Millisecond
	// busyYield is the length of a yield above which other goroutines are taken to have work.
	busyYield = 100 * time.Microsecond
)

var (
	// pollLock guards polled, and the work in every outstanding.
	pollLock sync.Mutex
	// polled has the kinds of work that are in progress. The polling goroutine runs while it has any. A
	// kind adds itself when it is used, so that the linker drops the imports of one that never is.
	polled []pollable
)

type pollable interface {
	// poll delivers at most one outcome, and reports whether it did.
	poll(wait time.Duration) bool
	// retire reports whether nothing is left to wait for. If so, the caller must remove it from polled.
	retire() bool
}

// outstanding has the work of one kind that has been started and has not finished. T is how it ends.
type outstanding[T any] struct {
	// wait blocks the whole plugin until one of the ids finishes, or the timeout passes.
	wait   func(ids []uint32, timeout time.Duration) (id uint32, outcome T, found bool)
	cancel func(id uint32)
	// waiting is nil unless this is in polled.
	waiting map[uint32]chan<- T
	// ids has the keys of waiting. Collecting them for every poll would cost much fuel when there are many.
	ids []uint32
}

// await blocks only its own goroutine. If ctx ends first, it cancels the work and returns the cause.
func (o *outstanding[T]) await(ctx context.Context, id uint32) (outcome T, err error) {
	select {
	case outcome = <-o.add(id):
		return outcome, nil
	case <-ctx.Done():
		o.remove(id)
		return outcome, context.Cause(ctx)
	}
}

func (o *outstanding[T]) add(id uint32) <-chan T {
	pollLock.Lock()
	defer pollLock.Unlock()
	if o.waiting == nil {
		o.waiting = map[uint32]chan<- T{}
		if polled = append(polled, o); len(polled) == 1 {
			go keepPolling()
		}
	}
	done := make(chan T, 1)
	o.waiting[id], o.ids = done, append(o.ids, id)
	return done
}

func (o *outstanding[T]) remove(id uint32) {
	pollLock.Lock()
	defer pollLock.Unlock()
	if o.waiting[id] != nil {
		o.forget(id)
		o.cancel(id)
	}
}

func (o *outstanding[T]) forget(id uint32) {
	delete(o.waiting, id)
	i := slices.Index(o.ids, id)
	o.ids = slices.Delete(o.ids, i, i+1)
}

func (o *outstanding[T]) poll(wait time.Duration) bool {
	if len(o.waiting) == 0 {
		return false
	}
	id, outcome, found := o.wait(o.ids, wait)
	if found {
		o.waiting[id] <- outcome
		o.forget(id)
	}
	return found
}

func (o *outstanding[T]) retire() bool {
	if len(o.waiting) == 0 {
		o.waiting = nil
	}
	return o.waiting == nil
}

func keepPolling() {
	for wait := time.Duration(0); ; {
		delivered, more := pollEach(wait)
		if !more {
			return
		}
		before := time.Now()
		runtime.Gosched()
		// More outcomes may be ready, and a wait for the other kind would delay each of them.
		if delivered || time.Since(before) > busyYield {
			wait = 0
		} else {
			wait = min(wait+time.Millisecond, longestWait)
		}
	}
}

// pollEach shares the wait among the kinds, because the host cannot wait for both at once.
func pollEach(wait time.Duration) (delivered, more bool) {
	pollLock.Lock()
	defer pollLock.Unlock()
	// The host counts whole milliseconds, and rounding down would turn a short wait into a spin.
	share := (wait / time.Duration(len(polled))).Round(time.Millisecond)
	for _, kind := range polled {
		if kind.poll(share) {
			delivered, share = true, 0
		}
	}
	polled = slices.DeleteFunc(polled, pollable.retire)
	return delivered, len(polled) > 0
}
