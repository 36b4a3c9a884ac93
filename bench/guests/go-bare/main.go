//go:build wasip1

// The benchmark's tool on bare bindings: the minimum code that exports the toolset interface.
package main

import (
	"encoding/json"
	"strings"
	"unsafe"
)

const schema = `{"type":"object","properties":{"text":{"type":"string"}},"required":["text"],"additionalProperties":false}`

var (
	// definition, list and reply are laid out by the canonical ABI, in 32-bit words.
	definition [9]uint32
	list       [2]uint32
	reply      [12]uint32
	// kept stops the garbage collector from freeing memory whose address the host has.
	kept []unsafe.Pointer
)

func keep(p unsafe.Pointer) uint32 {
	kept = append(kept, p)
	return uint32(uintptr(p))
}

func lower(words []uint32, s string) {
	words[0], words[1] = keep(unsafe.Pointer(unsafe.StringData(s))), uint32(len(s))
}

//go:wasmexport toolcrib:plugin/toolset@0.1.0#definitions
func definitions() unsafe.Pointer {
	lower(definition[0:], "word_count")
	lower(definition[2:], "Counts the words in a text.")
	lower(definition[4:], schema)
	list = [2]uint32{keep(unsafe.Pointer(&definition)), 1}
	return unsafe.Pointer(&list)
}

//go:wasmexport toolcrib:plugin/toolset@0.1.0#execute
func execute(name, arguments string) unsafe.Pointer {
	if data, err := wordCount(unsafe.Slice(unsafe.StringData(arguments), len(arguments))); err != nil {
		reply = [12]uint32{0: 1, 1: 1} // An error, with a message.
		lower(reply[2:], err.Error())
	} else {
		reply = [12]uint32{4: 1} // A success, with data.
		lower(reply[5:], string(data))
	}
	return unsafe.Pointer(&reply)
}

func wordCount(arguments []byte) ([]byte, error) {
	var args struct {
		Text string `json:"text"`
	}
	if err := json.Unmarshal(arguments, &args); err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		Words int `json:"words"`
	}{len(strings.Fields(args.Text))})
}

// realloc must not call an import, so it stops the runtime from collecting garbage or reading the clock.
//
//go:wasmexport cabi_realloc
func realloc(old, oldSize, align, size uint32) uint32 {
	procPin()
	defer procUnpin()
	pauseClock(true)
	defer pauseClock(false)
	return keep(unsafe.Pointer(unsafe.SliceData(make([]byte, size))))
}

var (
	adapterPages [2][1 << 13]uint64
	adapterUsed  int
)

// reallocAdapter gives the WASI adapter its two pages, before the runtime has a heap.
//
//go:wasmexport cabi_realloc_adapter
//go:nosplit
func reallocAdapter(old, oldSize, align, size uint32) unsafe.Pointer {
	adapterUsed++
	return unsafe.Pointer(&adapterPages[adapterUsed-1])
}

//go:wasmimport wasi_snapshot_preview1 adapter_monotonic_clock_set_paused
func pauseClock(paused bool)

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

func main() {}
