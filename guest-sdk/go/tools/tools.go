// Package tools calls the host's other tools, as the user and in the session of the current call.
//
// A plugin sees only the tools that its "calls" grant and its own caller allow. With no grant it sees
// none. A test supplies fakes with toolcribtest.Host.AddTool.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"math"

	"toolcrib"
	"toolcrib/internal/host"
	"toolcrib/internal/schema"
)

// Definition is what [Describe] says about a tool.
type Definition struct {
	// Name is the name by which to call the tool.
	Name string
	// Description says what the tool does and when to use it.
	Description string
	// Schema is the JSON Schema of its arguments.
	Schema json.RawMessage
	// Traits is a JSON object with keys such as read_only and output_schema. A trait that has its
	// default value may be absent.
	Traits json.RawMessage

	_ struct{} // Forces keyed literals, so that fields can be added.
}

// Error is the failure of a call. A tool that returns it fails with its message.
type Error struct {
	// Kind is a name such as "tool-error", "invalid-arguments" or "not-allowed". A later host may add more.
	Kind string
	// Message has the tool's name and the cause.
	Message string
	// Data came with the failure. It is nil if none did.
	Data json.RawMessage

	_ struct{}
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// Names returns the names of all the tools that this plugin may call.
func Names(ctx context.Context) []string {
	return providerOf(ctx).ToolNames()
}

// Search returns the names of up to limit tools for the task that query describes, the best first.
func Search(ctx context.Context, query string, limit int) []string {
	return providerOf(ctx).SearchTools(query, min(max(limit, 0), math.MaxInt32))
}

// Describe returns a tool's definition, or false if there is no such tool or this plugin may not call it.
func Describe(ctx context.Context, name string) (Definition, bool) {
	return providerOf(ctx).DescribeTool(name)
}

// Call runs a tool and waits for its result. The arguments must encode as a JSON object, or be nil for
// none. The output's Data is nil or a [json.RawMessage], which [toolcrib.Output.DecodeData] reads.
//
// Call blocks only its own goroutine, so calls from several run at the same time. If ctx ends first, the
// call is cancelled and the error is the context's cause. Any other error is an [*Error].
func Call(ctx context.Context, name string, arguments any) (toolcrib.Output, error) {
	if err := context.Cause(ctx); err != nil {
		return toolcrib.Output{}, err
	}
	text, err := encodeArguments(arguments)
	if err != nil {
		return toolcrib.Output{}, &Error{Kind: "invalid-arguments", Message: name + ": " + err.Error()}
	}
	return providerOf(ctx).CallTool(ctx, name, text)
}

func encodeArguments(arguments any) (json.RawMessage, error) {
	text, err := schema.Marshal(arguments)
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot encode the arguments: %w", err)
	case string(text) == "null":
		return json.RawMessage("{}"), nil
	case !schema.IsObject(text):
		return nil, fmt.Errorf("the arguments must encode as a JSON object, but this %T does not", arguments)
	}
	return text, nil
}

// provider is the real host, or a test's. It is not part of [host.Host], so that a plugin that does not
// import this package does not import the host's functions either.
type provider interface {
	ToolNames() []string
	SearchTools(query string, limit int) []string
	DescribeTool(name string) (Definition, bool)
	CallTool(ctx context.Context, name string, arguments json.RawMessage) (toolcrib.Output, error)
}

func providerOf(ctx context.Context) provider {
	if fake, ok := host.From(ctx).(provider); ok {
		return fake
	}
	return defaultProvider{}
}
