package tools

import (
	"cmp"
	"context"
	"encoding/json"

	"toolcrib"
	"toolcrib/internal/abi"
	"toolcrib/internal/outputs"
)

// defaultProvider is the real host.
type defaultProvider struct{}

func (defaultProvider) ToolNames() []string { return abi.ToolNames() }

func (defaultProvider) SearchTools(query string, limit int) []string {
	return abi.SearchTools(query, uint32(limit))
}

func (defaultProvider) DescribeTool(name string) (Definition, bool) {
	d, found := abi.DescribeTool(name)
	if !found {
		return Definition{}, false
	}
	traits := cmp.Or(d.Metadata, "{}")
	return Definition{Name: d.Name, Description: d.Description, Schema: []byte(d.Schema), Traits: []byte(traits)}, true
}

func (defaultProvider) CallTool(ctx context.Context, name string, arguments json.RawMessage) (toolcrib.Output, error) {
	outcome, err := abi.CallTool(ctx, name, arguments)
	if err != nil {
		return toolcrib.Output{}, err
	}
	output := outputs.Decode(outcome.Result)
	if outcome.Failed {
		data, _ := output.Data.(json.RawMessage)
		return toolcrib.Output{}, &Error{Kind: outcome.Kind, Message: output.Message, Data: data}
	}
	return output, nil
}
