package toolcribtest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"toolcrib"
	"toolcrib/internal/schema"
	"toolcrib/tools"
)

type fakeTool struct {
	definition tools.Definition
	run        func(context.Context, json.RawMessage) (toolcrib.Output, error)
}

// AddTool supplies a fake tool for package [tools] to list, describe and call, in place of any of that
// name. Add tools between calls, not during one. A host that has any runs every call natively, even under
// "toolcrib test", because the sandbox cannot reach them.
//
// The definition needs only a Name. The function gets the arguments, which are not validated against the
// schema, on the goroutine that made the call. Its error has the kind "tool-error" unless it is a
// [*tools.Error], and as in a real host its message gains the tool's name.
func (h *Host) AddTool(definition tools.Definition, run func(ctx context.Context, arguments json.RawMessage) (toolcrib.Output, error)) {
	if definition.Schema == nil {
		definition.Schema = json.RawMessage(`{"type":"object"}`)
	}
	if definition.Traits == nil {
		definition.Traits = json.RawMessage("{}")
	}
	if h.tools == nil {
		h.tools = map[string]fakeTool{}
	}
	h.tools[definition.Name] = fakeTool{definition, run}
}

func (c connection) ToolNames() []string {
	// The real host's empty list is not nil, which would be encoded as null.
	return append([]string{}, slices.Sorted(maps.Keys(c.host.tools))...)
}

// SearchTools ranks by how many of the query's words a name or a description contains. The real
// ranking is the host's.
func (c connection) SearchTools(query string, limit int) []string {
	score := func(name string) (words int) {
		text := strings.ToLower(name + " " + c.host.tools[name].definition.Description)
		for word := range strings.FieldsSeq(strings.ToLower(query)) {
			if strings.Contains(text, word) {
				words++
			}
		}
		return words
	}
	found := slices.DeleteFunc(c.ToolNames(), func(name string) bool { return score(name) == 0 })
	slices.SortStableFunc(found, func(a, b string) int { return score(b) - score(a) })
	return found[:min(limit, len(found))]
}

func (c connection) DescribeTool(name string) (tools.Definition, bool) {
	tool, found := c.host.tools[name]
	return tool.definition, found
}

func (c connection) CallTool(ctx context.Context, name string, arguments json.RawMessage) (toolcrib.Output, error) {
	tool, found := c.host.tools[name]
	if !found {
		kind := "unknown-tool"
		if len(c.host.tools) == 0 {
			kind = "not-allowed"
		}
		return toolcrib.Output{}, &tools.Error{Kind: kind, Message: name + ": this test host has no such tool: supply it with AddTool"}
	}
	output, err := tool.run(ctx, arguments)
	if cause := context.Cause(ctx); cause != nil {
		return toolcrib.Output{}, cause
	}
	if err == nil && output.Data != nil {
		output.Data, err = encodeData(output.Data)
	}
	if err != nil {
		return toolcrib.Output{}, failureOf(name, err)
	}
	output.ClientEvent = nil // A real host sends it to the client, and not to the caller.
	return output, nil
}

func failureOf(name string, err error) *tools.Error {
	failure := &tools.Error{Kind: "tool-error", Message: name + ": " + err.Error()}
	var withKind *tools.Error
	var withData *toolcrib.Error
	if errors.As(err, &withKind) {
		failure.Kind, failure.Data = cmp.Or(withKind.Kind, failure.Kind), withKind.Data
	} else if errors.As(err, &withData) && withData.Data != nil {
		if failure.Data, err = encodeData(withData.Data); err != nil {
			return failureOf(name, err)
		}
	}
	return failure
}

func encodeData(data any) (json.RawMessage, error) {
	text, err := schema.Marshal(data)
	if err != nil {
		return nil, fmt.Errorf("cannot encode the result: %w", err)
	}
	return text, nil
}
