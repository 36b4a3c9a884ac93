package toolcrib

import (
	"context"
	"encoding/json"

	"toolcrib/internal/host"
)

// Call describes the call in progress. [CurrentCall] returns it.
type Call struct {
	// ID identifies the call.
	ID string
	// Session is the conversation that the call belongs to, or empty if there is none.
	Session string
	// Turn is the conversation's turn.
	Turn int
	// Metadata is a JSON object from the program that embeds the host. Unmarshal it into a type of
	// your own.
	Metadata json.RawMessage

	_ struct{} // Forces keyed literals, so that fields can be added.
}

// CurrentCall returns the call in progress.
func CurrentCall(ctx context.Context) Call {
	call := host.From(ctx).Current()
	if call.Metadata == "" {
		call.Metadata = "{}"
	}
	return Call{ID: call.ID, Session: call.Session, Turn: int(call.Turn), Metadata: []byte(call.Metadata)}
}

// Emit sends an event to the client's interface immediately. The model does not see it. Emit returns
// an error only if event does not encode as a JSON object.
func Emit(ctx context.Context, event any) error {
	text, err := encodeEvent(event)
	if err != nil {
		return err
	}
	host.From(ctx).Emit(string(text))
	return nil
}

// Progress reports that done of total units of work are complete. Pass zero for an unknown total.
// The message may be empty.
func Progress(ctx context.Context, done, total float64, message string) {
	host.From(ctx).Progress(done, total, message)
}
