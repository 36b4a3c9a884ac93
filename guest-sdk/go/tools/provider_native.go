//go:build !wasip1

package tools

import (
	"context"
	"encoding/json"

	"toolcrib"
	"toolcrib/internal/host"
)

// defaultProvider has no tools, because a native program has no host.
type defaultProvider struct{}

func (defaultProvider) ToolNames() []string                    { return []string{} }
func (defaultProvider) SearchTools(string, int) []string       { return []string{} }
func (defaultProvider) DescribeTool(string) (Definition, bool) { return Definition{}, false }

func (defaultProvider) CallTool(_ context.Context, name string, _ json.RawMessage) (toolcrib.Output, error) {
	return toolcrib.Output{}, &Error{Kind: "not-allowed", Message: name + ": " + host.ErrAbsent.Error()}
}
