package abi

import (
	"context"
	"structs"
	"time"
	"unsafe"

	"toolcrib/internal/registry"
)

// The functions in this file are not methods of imports, because every plugin would then import them.

// callFinished has a result<output, failure>. If result.failed is set, the memory from result.message
// onwards contains a callFailure.
type callFinished struct {
	_      structs.HostLayout
	id     uint32
	result executeResult
}

type callFailure struct {
	_             structs.HostLayout
	kind, message text
	data          option[text]
}

// CallOutcome is how a call to another tool ended. Kind is set if it failed.
type CallOutcome struct {
	registry.Result
	Kind string
}

var toolCalls = outstanding[CallOutcome]{wait: waitForCall, cancel: cancelCall}

//go:wasmimport toolcrib:plugin/tools@0.1.0 names
func toolsNames(area uint32)

// ToolNames lists the tools that the plugin may call.
func ToolNames() []string {
	begin()
	defer end()
	names, area := returnArea[list[text]]()
	toolsNames(area)
	return liftTexts(*names)
}

//go:wasmimport toolcrib:plugin/tools@0.1.0 search
func toolsSearch(query, queryLength, limit, area uint32)

// SearchTools returns the names of the best tools for a task.
func SearchTools(query string, limit uint32) []string {
	begin()
	defer end()
	q := lowerText(query)
	names, area := returnArea[list[text]]()
	toolsSearch(q.address, q.length, limit, area)
	return liftTexts(*names)
}

//go:wasmimport toolcrib:plugin/tools@0.1.0 describe
func toolsDescribe(name, nameLength, area uint32)

// DescribeTool returns a tool's definition, if the plugin may call it.
func DescribeTool(name string) (registry.Definition, bool) {
	begin()
	defer end()
	n := lowerText(name)
	d, area := returnArea[option[definition]]()
	toolsDescribe(n.address, n.length, area)
	if !d.some {
		return registry.Definition{}, false
	}
	return registry.Definition{
		Name:        d.value.name.lift(),
		Description: d.value.description.lift(),
		Schema:      d.value.schema.lift(),
		Metadata:    liftOptional(d.value.metadata),
	}, true
}

// CallTool returns an error only if ctx ends first. It does not use the host's cheaper `call`, which
// would stop every other goroutine and timer.
func CallTool(ctx context.Context, name string, arguments []byte) (CallOutcome, error) {
	return toolCalls.await(ctx, startCall(name, arguments))
}

//go:wasmimport toolcrib:plugin/tools@0.1.0 start
func toolsStart(name, nameLength, arguments, argumentsLength uint32) uint32

func startCall(name string, arguments []byte) uint32 {
	begin()
	defer end()
	n, a := lowerText(name), lowerText(unsafe.String(unsafe.SliceData(arguments), len(arguments)))
	return toolsStart(n.address, n.length, a.address, a.length)
}

//go:wasmimport toolcrib:plugin/tools@0.1.0 wait
func toolsWait(ids, idCount uint32, hasTimeout bool, timeoutMS, area uint32)

func waitForCall(ids []uint32, timeout time.Duration) (id uint32, outcome CallOutcome, found bool) {
	begin()
	defer end()
	idList := lowerList(ids)
	f, area := returnArea[option[callFinished]]()
	toolsWait(idList.address, idList.length, true, uint32(timeout.Milliseconds()), area)
	if !f.some {
		return 0, outcome, false
	}
	return f.value.id, liftOutcome(&f.value.result), true
}

func liftOutcome(r *executeResult) CallOutcome {
	if r.failed {
		cause := (*callFailure)(unsafe.Pointer(&r.message))
		result := registry.Failure(cause.message.lift())
		result.Data = liftOptional(cause.data)
		return CallOutcome{Result: result, Kind: cause.kind.lift()}
	}
	message := liftOptional(r.message)
	result := registry.Result{Message: &message, Data: liftOptional(r.data), Metadata: liftOptional(r.metadata)}
	for _, a := range r.attachments.lift() {
		result.Attachments = append(result.Attachments, registry.Attachment{
			MIMEType: a.mimeType.lift(),
			Bytes:    a.bytes.lift(),
			URI:      liftOptional(a.uri),
			Metadata: liftOptional(a.metadata),
		})
	}
	return CallOutcome{Result: result}
}

//go:wasmimport toolcrib:plugin/tools@0.1.0 cancel
func toolsCancel(id uint32)

func cancelCall(id uint32) {
	begin()
	defer end()
	toolsCancel(id)
}
