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

// reply is a result<output, output>.
type reply struct {
	_             structs.HostLayout
	failed        bool
	message, data option[text]
	attachments   list[attachment]
	metadata      option[text]
}

// answering is set while the host reads what an export has returned. That exchange stays open until
// the next export, if the instance ever sees one, so a stray goroutine cannot release the answer.
var answering bool

// enter ends the exchange that brought an export's arguments. Lift them first.
func enter() {
	if !answering {
		begin()
	}
	answering = false
	end()
}

// answer begins the exchange that takes an export's result.
func answer() {
	begin()
	answering = true
}

//go:wasmexport toolcrib:plugin/toolset@0.1.0#definitions
func definitions() uint32 {
	enter()
	tools, err := registry.Plugin.Definitions()
	if err != nil {
		// The interface has no error here. The host shows this message and refuses the plugin.
		panic(err)
	}
	answer()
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
	enter()
	result := registry.Plugin.Execute(context.Background(), name, arguments)
	answer()
	return lend(unsafe.Pointer(lowerResult(result)))
}

func lowerResult(result registry.Result) *reply {
	attachments := make([]attachment, len(result.Attachments))
	for i, a := range result.Attachments {
		attachments[i] = attachment{
			mimeType: lowerText(a.MIMEType),
			bytes:    lowerList(a.Bytes),
			uri:      lowerOptional(a.URI),
			metadata: lowerOptional(a.Metadata),
		}
	}
	lowered := &reply{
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
