// Package outputs converts an encoded result back to what a tool returns.
package outputs

import (
	"encoding/json"

	"toolcrib"
	"toolcrib/internal/registry"
)

// Decode leaves Data and ClientEvent as nil or a [json.RawMessage]. It skips metadata that is absent, or
// whose type is not the expected one.
func Decode(result registry.Result) toolcrib.Output {
	var metadata registry.ResultMetadata
	_ = json.Unmarshal([]byte(result.Metadata), &metadata)
	output := toolcrib.Output{Status: metadata.Status, Instruction: metadata.Instruction, AudioURL: metadata.AudioURL}
	if result.Message != nil {
		output.Message = *result.Message
	}
	if result.Data != "" {
		output.Data = json.RawMessage(result.Data)
	}
	if metadata.ClientEvent != nil {
		output.ClientEvent = metadata.ClientEvent
	}
	for _, a := range result.Attachments {
		var metadata registry.AttachmentMetadata
		_ = json.Unmarshal([]byte(a.Metadata), &metadata)
		attachment := toolcrib.Attachment{MIMEType: a.MIMEType, Bytes: a.Bytes, Name: metadata.Name, URI: a.URI}
		output.Attachments = append(output.Attachments, attachment)
	}
	return output
}
