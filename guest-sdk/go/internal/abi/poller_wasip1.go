package abi

import (
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"
)

// Waiting for the host stops every goroutine and timer, because they share one thread. So one goroutine
// waits for all requests, a little at a time, and lets the others run in between.
const (
	// longestWait is how late a timer or a deadline can be while a request is outstanding.
	longestWait = 8 * time.Millisecond
	// busyYield is the length of a yield above which other goroutines are taken to have work.
	busyYield = 100 * time.Microsecond
)

// outstanding has the requests that have been started and have not finished.
var outstanding poller

type poller struct {
	mu        sync.Mutex
	waiting   map[uint32]chan<- outcome
	isRunning bool
}

// add returns the channel on which a started request's outcome arrives.
func (p *poller) add(id uint32) <-chan outcome {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.isRunning {
		p.waiting, p.isRunning = map[uint32]chan<- outcome{}, true
		go p.run()
	}
	done := make(chan outcome, 1)
	p.waiting[id] = done
	return done
}

func (p *poller) cancel(id uint32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting[id] != nil {
		delete(p.waiting, id)
		cancelRequest(id)
	}
}

func (p *poller) run() {
	for wait := time.Duration(0); p.poll(wait); {
		before := time.Now()
		runtime.Gosched()
		if time.Since(before) > busyYield {
			wait = 0
		} else {
			wait = min(wait+time.Millisecond, longestWait)
		}
	}
}

// poll delivers at most one outcome. It returns false if there is nothing left to wait for.
func (p *poller) poll(wait time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waiting) > 0 {
		if id, result, found := waitForRequest(slices.Collect(maps.Keys(p.waiting)), wait); found {
			p.waiting[id] <- result
			delete(p.waiting, id)
		}
	}
	p.isRunning = len(p.waiting) > 0
	return p.isRunning
}
