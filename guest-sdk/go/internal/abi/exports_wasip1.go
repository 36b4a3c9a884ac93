package abi

import (
	"context"
	"structs"
	"unsafe"

	"toolcrib/internal/registry"
)

type definition struct {
	_                         structs.HostLayout
	name, description, schema text
	metadata                  option[text]
}

type attachment struct {
	_             structs.HostLayout
	mimeType      text
	bytes         list[byte]
	uri, metadata option[text]
}

// executeResult is a result<output, output>.
type executeResult struct {
	_             structs.HostLayout
	failed        bool
	message, data option[text]
	attachments   list[attachment]
	metadata      option[text]
}

// returning is set while the host reads an export's result. That exchange stays open until the next
// export is called, if one ever is, so that a leftover goroutine cannot release the result's memory.
var returning bool

// endArguments ends the exchange that delivered an export's arguments. Lift them before calling it.
func endArguments() {
	if !returning {
		begin()
	}
	returning = false
	end()
}

// beginResult begins the exchange that returns an export's result to the host.
func beginResult() {
	begin()
	returning = true
}

//go:wasmexport toolcrib:plugin/toolset@0.1.0#definitions
func definitions() uint32 {
	endArguments()
	tools, err := registry.Plugin.Definitions()
	if err != nil {
		// This export cannot return an error. The host shows the panic's message and rejects the plugin.
		panic(err)
	}
	beginResult()
	lowered := make([]definition, len(tools))
	for i, tool := range tools {
		lowered[i] = definition{
			name:        lowerText(tool.Name),
			description: lowerText(tool.Description),
			schema:      lowerText(tool.Schema),
			metadata:    lowerOptional(tool.Metadata),
		}
	}
	all := lowerList(lowered)
	return lend(unsafe.Pointer(&all))
}

//go:wasmexport toolcrib:plugin/toolset@0.1.0#execute
func execute(nameAddress, nameLength, argumentsAddress, argumentsLength uint32) uint32 {
	name := text{address: nameAddress, length: nameLength}.lift()
	arguments := list[byte]{address: argumentsAddress, length: argumentsLength}.lift()
	endArguments()
	result := registry.Plugin.Execute(context.Background(), name, arguments)
	beginResult()
	return lend(unsafe.Pointer(lowerResult(result)))
}

func lowerResult(result registry.Result) *executeResult {
	attachments := make([]attachment, len(result.Attachments))
	for i, a := range result.Attachments {
		attachments[i] = attachment{
			mimeType: lowerText(a.MIMEType),
			bytes:    lowerList(a.Bytes),
			uri:      lowerOptional(a.URI),
			metadata: lowerOptional(a.Metadata),
		}
	}
	lowered := &executeResult{
		failed:      result.Failed,
		data:        lowerOptional(result.Data),
		attachments: lowerList(attachments),
		metadata:    lowerOptional(result.Metadata),
	}
	if result.Message != nil {
		lowered.message = option[text]{some: true, value: lowerText(*result.Message)}
	}
	return lowered
}
