// Package toolcribtest runs a plugin's tools under "go test", against a fake, in-memory host.
//
// A tool is an ordinary function, so a test can call it with [Host.Context]. [Host.Run] calls it
// by name with JSON, as a model would. Under "toolcrib test", Run calls the built plugin in the real sandbox.
package toolcribtest

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"sync"

	"toolcrib"
	"toolcrib/internal/host"
	"toolcrib/internal/outputs"
	"toolcrib/internal/registry"
)

// Host is a fake host. Each has its own state, events and logs, so tests can run in parallel.
// The zero value is a host whose calls have no session. Set the fields between calls, not during one.
//
//	host := toolcribtest.NewHost()
//	output, err := host.Run(t.Context(), "greet", `{"name": "Ada"}`)
type Host struct {
	// Call is what [toolcrib.CurrentCall] returns.
	Call toolcrib.Call
	// HTTP answers the requests that are made with this host's context, whatever their address. If
	// it is nil, every request fails, as a request without a grant does on a real host. Under
	// "toolcrib test" it answers all of a call's requests, and if it is nil the configuration's grants apply.
	HTTP http.Handler

	tools map[string]fakeTool

	mu       sync.Mutex
	state    map[stateKey][]byte
	events   []json.RawMessage
	progress []Progress
	logs     []Log
}

// Progress is one call of [toolcrib.Progress].
type Progress struct {
	Done, Total float64
	Message     string

	_ struct{} // Forces keyed literals, so that fields can be added.
}

// Log is one line from a [toolcrib.Logger].
type Log struct {
	Level slog.Level
	// Message ends with the attributes, as key=value.
	Message string

	_ struct{}
}

// NewHost returns a host whose calls have the id "test" and the session "test".
func NewHost() *Host {
	return &Host{Call: toolcrib.Call{ID: "test", Session: "test"}}
}

// Context returns a child of parent through which a tool reaches this host.
func (h *Host) Context(parent context.Context) context.Context {
	return host.With(parent, connection{host: h})
}

// Run calls a registered tool with a JSON object, so that defaults apply and the result is encoded.
// The output's Data and ClientEvent are each nil or a [json.RawMessage]. If the tool is unknown, the
// arguments do not decode or the tool fails, the error is a [*toolcrib.Error] and the state is unchanged.
//
// Under "toolcrib test" the call runs in the built plugin, and only then are the arguments validated against
// the schema. [Host.AddTool] describes the exception.
func (h *Host) Run(ctx context.Context, name, arguments string) (toolcrib.Output, error) {
	if err := json.Unmarshal([]byte(arguments), new(map[string]json.RawMessage)); err != nil {
		return toolcrib.Output{}, &toolcrib.Error{Message: "invalid arguments: " + err.Error()}
	}
	call := connection{host: h, pending: map[stateKey][]byte{}}
	if sandbox := os.Getenv(sandboxVariable); sandbox != "" && len(h.tools) == 0 {
		result, err := call.runInSandbox(ctx, sandbox, name, arguments)
		if err != nil {
			return toolcrib.Output{}, fmt.Errorf("cannot call %s through `toolcrib test` (%s): %w", name, sandboxVariable, err)
		}
		return result.outcome(name)
	}
	result := registry.Plugin.Execute(host.With(ctx, call), name, []byte(arguments))
	output := outputs.Decode(result)
	if result.Failed {
		return toolcrib.Output{}, (*toolcrib.Error)(&output)
	}
	call.commit()
	return output, nil
}

// Events returns what [toolcrib.Emit] has sent so far.
func (h *Host) Events() []json.RawMessage { return snapshot(h, &h.events) }

// Progress returns what [toolcrib.Progress] has sent so far.
func (h *Host) Progress() []Progress { return snapshot(h, &h.progress) }

// Logs returns what [toolcrib.Logger] has written so far.
func (h *Host) Logs() []Log { return snapshot(h, &h.logs) }

func snapshot[T any](h *Host, records *[]T) []T {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(*records)
}

func record[T any](h *Host, records *[]T, item T) {
	h.mu.Lock()
	defer h.mu.Unlock()
	*records = append(*records, item)
}
