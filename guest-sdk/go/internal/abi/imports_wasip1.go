package abi

import (
	"structs"
	"unsafe"

	"toolcrib/internal/host"
)

func init() {
	host.Default = imports{}
	if never {
		temporaryDirectory(0)
	}
}

// The host gives /tmp to a plugin that imports this function, so it need not be called. The linker
// keeps the import only if it cannot tell that.
var never bool

//go:wasmimport toolcrib:plugin/temporary@0.1.0 directory
func temporaryDirectory(area uint32)

// imports implements [host.Host] by calling the real host.
type imports struct{}

type call struct {
	_        structs.HostLayout
	id       text
	session  option[text]
	turn     uint32
	metadata text
}

// returnArea allocates the memory that an import writes its result to, and also returns its address.
func returnArea[T any]() (*T, uint32) {
	area := new(T)
	return area, lend(unsafe.Pointer(area))
}

//go:wasmimport toolcrib:plugin/context@0.1.0 current
func contextCurrent(area uint32)

func (imports) Current() host.Call {
	begin()
	defer end()
	c, area := returnArea[call]()
	contextCurrent(area)
	current := host.Call{ID: c.id.lift(), Turn: c.turn, Metadata: c.metadata.lift()}
	if c.session.some {
		current.Session = c.session.value.lift()
	}
	return current
}

//go:wasmimport toolcrib:plugin/context@0.1.0 emit
func contextEmit(event, eventLength uint32)

func (imports) Emit(event string) {
	begin()
	defer end()
	e := lowerText(event)
	contextEmit(e.address, e.length)
}

//go:wasmimport toolcrib:plugin/context@0.1.0 progress
func contextProgress(done float64, hasTotal bool, total float64, hasMessage bool, message, messageLength uint32)

func (imports) Progress(done, total float64, message string) {
	begin()
	defer end()
	m := lowerText(message)
	contextProgress(done, total != 0, total, message != "", m.address, m.length)
}

//go:wasmimport toolcrib:plugin/context@0.1.0 log
func contextLog(level host.Level, message, messageLength uint32)

func (imports) Log(level host.Level, message string) {
	begin()
	defer end()
	m := lowerText(message)
	contextLog(level, m.address, m.length)
}

//go:wasmimport toolcrib:plugin/state@0.1.0 get
func stateGet(scope host.Scope, key, keyLength, area uint32)

func (imports) Get(scope host.Scope, key string) ([]byte, bool, error) {
	begin()
	defer end()
	k := lowerText(key)
	r, area := returnArea[result[option[list[byte]]]]()
	stateGet(scope, k.address, k.length, area)
	if err := r.err(); err != nil || !r.value.some {
		return nil, false, err
	}
	return r.value.value.lift(), true, nil
}

//go:wasmimport toolcrib:plugin/state@0.1.0 set
func stateSet(scope host.Scope, key, keyLength, value, valueLength, area uint32)

func (imports) Set(scope host.Scope, key string, value []byte) error {
	begin()
	defer end()
	k, v := lowerText(key), lowerList(value)
	r, area := returnArea[emptyResult]()
	stateSet(scope, k.address, k.length, v.address, v.length, area)
	return r.err()
}

//go:wasmimport toolcrib:plugin/state@0.1.0 delete
func stateDelete(scope host.Scope, key, keyLength, area uint32)

func (imports) Delete(scope host.Scope, key string) error {
	begin()
	defer end()
	k := lowerText(key)
	r, area := returnArea[emptyResult]()
	stateDelete(scope, k.address, k.length, area)
	return r.err()
}

//go:wasmimport toolcrib:plugin/state@0.1.0 keys
func stateKeys(scope host.Scope, prefix, prefixLength, area uint32)

func (imports) Keys(scope host.Scope, prefix string) ([]string, error) {
	begin()
	defer end()
	p := lowerText(prefix)
	r, area := returnArea[result[list[text]]]()
	stateKeys(scope, p.address, p.length, area)
	if err := r.err(); err != nil {
		return nil, err
	}
	return liftTexts(r.value), nil
}
