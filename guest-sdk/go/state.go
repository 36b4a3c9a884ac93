package toolcrib

import (
	"context"
	"encoding/json"
	"fmt"

	"toolcrib/internal/host"
	"toolcrib/internal/schema"
)

// State is a store of values that outlive a call. A call's writes land together if it succeeds, and
// otherwise not at all.
type State int

const (
	// SessionState is seen by this plugin's calls in the same session. Using it in a call that has
	// no session is an error.
	SessionState State = iota
	// PluginState is seen by all of this plugin's calls.
	PluginState
)

// Get decodes the JSON stored under key into the value that target points to. If there is none, it
// leaves that value as it was.
func (s State) Get(ctx context.Context, key string, target any) (found bool, err error) {
	text, found, err := s.GetBytes(ctx, key)
	if !found {
		return false, err
	}
	if err := json.Unmarshal(text, target); err != nil {
		return true, fmt.Errorf("cannot decode the stored value %q: %w", key, err)
	}
	return true, nil
}

// Set stores value under key, as JSON.
func (s State) Set(ctx context.Context, key string, value any) error {
	text, err := schema.Marshal(value)
	if err != nil {
		return fmt.Errorf("cannot store %q: %w", key, err)
	}
	return s.SetBytes(ctx, key, text)
}

// GetBytes returns the bytes stored under key.
func (s State) GetBytes(ctx context.Context, key string) (value []byte, found bool, err error) {
	return host.From(ctx).Get(host.Scope(s), key)
}

// SetBytes stores value under key.
func (s State) SetBytes(ctx context.Context, key string, value []byte) error {
	return host.From(ctx).Set(host.Scope(s), key, value)
}

// Delete removes the value under key, if there is one.
func (s State) Delete(ctx context.Context, key string) error {
	return host.From(ctx).Delete(host.Scope(s), key)
}

// Keys returns the keys that start with prefix, in order.
func (s State) Keys(ctx context.Context, prefix string) ([]string, error) {
	return host.From(ctx).Keys(host.Scope(s), prefix)
}
