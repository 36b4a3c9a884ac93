package abi

import (
	"sync"
	"unsafe"
)

// An exchange is one transfer of values between the guest and the host: a call of an import, or an
// export's arguments or result.
var (
	// lent keeps the current exchange's memory alive. The ABI's addresses are 32-bit integers,
	// which the garbage collector does not follow.
	lent []unsafe.Pointer
	// exchangeLock keeps one goroutine from releasing what was lent for another.
	exchangeLock sync.Mutex
)

// begin starts an exchange with the host.
func begin() { exchangeLock.Lock() }

// end finishes the exchange, and releases the memory that was lent for it.
func end() {
	clear(lent)
	lent = lent[:0]
	exchangeLock.Unlock()
	if bytesSinceGCCheck >= 1<<20 {
		bytesSinceGCCheck = 0
		gcTrigger = make([]byte, 33<<10)
	}
}

// No garbage collection starts inside realloc, and a small allocation seldom checks whether one is
// due, so a loop that only reads large values would run out of memory. An allocation above 32 KiB
// always checks, so end makes one after each MiB that realloc has allocated.
var (
	bytesSinceGCCheck uint64
	gcTrigger         []byte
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

// realloc allocates memory for a string or a list from the host. The ABI forbids calling an import
// meanwhile, but a Go allocation can do so in three ways: by starting a garbage collection, yielding
// to another goroutine, or reading the clock for the scavenger. procPin prevents the first two, and
// pauseClock makes the WASI adapter return its last clock reading without calling the host.
//
//go:wasmexport cabi_realloc
func realloc(old unsafe.Pointer, oldSize, align, size uint32) uint32 {
	if size == 0 {
		return 0
	}
	procPin()
	pauseClock(true)
	// Allocating uint64s gives 8-byte alignment, the maximum that any type of the ABI needs.
	block := unsafe.Pointer(unsafe.SliceData(make([]uint64, (uint64(size)+7)/8)))
	copy(unsafe.Slice((*byte)(block), size), unsafe.Slice((*byte)(old), oldSize))
	address := lend(block)
	bytesSinceGCCheck += uint64(size)
	pauseClock(false)
	procUnpin()
	return address
}

// The WASI adapter allocates one 64 KiB page for its stack and one for its state.
var (
	adapterMemory [2<<16 + 64]byte
	adapterUsed   uintptr
)

// reallocAdapter allocates for the WASI adapter, which needs memory before the Go runtime has a heap.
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
