package toolcribtest

import (
	"encoding/json"

	"toolcrib/internal/registry"
)

// Definition is the description of a tool that the plugin gives to the host.
type Definition struct {
	Name, Description string
	// Schema is the JSON Schema of the arguments.
	Schema json.RawMessage
	// Metadata is a JSON object of the traits.
	Metadata json.RawMessage

	_ struct{} // Forces keyed literals, so that fields can be added.
}

// Definitions describes the registered tools, in order of registration. Its error lists the mistakes
// that would stop the plugin from loading, such as a missing description or an invalid tag.
func Definitions() ([]Definition, error) {
	tools, err := registry.Plugin.Definitions()
	var definitions []Definition
	for _, tool := range tools {
		definitions = append(definitions, Definition{
			Name:        tool.Name,
			Description: tool.Description,
			Schema:      json.RawMessage(tool.Schema),
			Metadata:    json.RawMessage(tool.Metadata),
		})
	}
	return definitions, err
}
