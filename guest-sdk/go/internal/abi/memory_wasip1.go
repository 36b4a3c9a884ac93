package abi

import (
	"sync"
	"unsafe"
)

// The ABI's addresses are 32-bit numbers, which the collector does not follow. So what they point
// at is also listed in lent, from when the address is made until it has been read.
var (
	lent []unsafe.Pointer
	// crossing keeps one goroutine from releasing what was lent for another.
	crossing sync.Mutex
)

// begin starts one exchange with the host, and end releases the memory that was lent for it.
func begin() { crossing.Lock() }

func end() {
	clear(lent)
	lent = lent[:0]
	crossing.Unlock()
	if received >= 1<<20 {
		received = 0
		nudge = make([]byte, 33<<10)
	}
}

// No collection starts inside realloc, and a small allocation seldom checks whether one is due, so
// a loop that only reads large values would run out of memory. One above 32 KiB always checks.
var (
	received uint64
	nudge    []byte
)

// lend returns the address of p, which stays valid until end. Storing p also moves it off the
// goroutine's stack, where it could be relocated.
func lend(p unsafe.Pointer) uint32 {
	lent = append(lent, p)
	return uint32(uintptr(p))
}

// pointer is the inverse of lend.
func pointer(address uint32) unsafe.Pointer {
	return unsafe.Add(nil, address)
}

// realloc gives the host room for a string or a list. The guest may call no import meanwhile, yet
// an allocation can start a collection, yield to another goroutine, or time the scavenger. Pinning
// stops the first two, and the adapter answers the third from its last reading of the clock.
//
//go:wasmexport cabi_realloc
func realloc(old unsafe.Pointer, oldSize, align, size uint32) uint32 {
	if size == 0 {
		return 0
	}
	procPin()
	pauseClock(true)
	// Words, because no type of the ABI is aligned to more than 8.
	block := unsafe.Pointer(unsafe.SliceData(make([]uint64, (uint64(size)+7)/8)))
	copy(unsafe.Slice((*byte)(block), size), unsafe.Slice((*byte)(old), oldSize))
	address := lend(block)
	received += uint64(size)
	pauseClock(false)
	procUnpin()
	return address
}

// The adapter takes a page for its stack and a page for its state.
var (
	adapterMemory [2<<16 + 64]byte
	adapterUsed   uintptr
)

// reallocAdapter serves the WASI adapter, which asks while the runtime is starting and has no heap.
//
//go:wasmexport cabi_realloc_adapter
//go:nosplit
func reallocAdapter(old, oldSize, align, size uint32) uint32 {
	base := uintptr(unsafe.Pointer(&adapterMemory))
	start := (base + adapterUsed + uintptr(align) - 1) &^ (uintptr(align) - 1)
	adapterUsed = start - base + uintptr(size)
	if adapterUsed > uintptr(len(adapterMemory)) {
		return 0
	}
	return uint32(start)
}

//go:wasmimport wasi_snapshot_preview1 adapter_monotonic_clock_set_paused
func pauseClock(paused bool)

// The runtime promises to keep these two linkable and unchanged.

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()
