package toolcrib

import (
	"context"
	"encoding/json"
	"fmt"

	"toolcrib/internal/host"
	"toolcrib/internal/schema"
)

// State is a store of values that outlive a call. A call's writes are committed together if it
// succeeds, and discarded if it fails.
//
// Every method returns an error if the host refuses or fails the operation, or if there is no host,
// as in a test that does not use the context of a toolcribtest.Host.
type State int

const (
	// SessionState is shared by this plugin's calls in the same session. Using it in a call that has
	// no session is an error.
	SessionState State = iota
	// PluginState is shared by all of this plugin's calls.
	PluginState
)

// Get decodes the JSON stored under key into the value that target points to. If the key has no
// value, Get returns false and leaves the target unchanged. It returns an error if the host fails the
// read, or if the stored value does not decode into the target.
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

// Set stores value under key, as JSON. It returns an error if value cannot be encoded, or if the host
// refuses or fails the write.
func (s State) Set(ctx context.Context, key string, value any) error {
	text, err := schema.Marshal(value)
	if err != nil {
		return fmt.Errorf("cannot store %q: %w", key, err)
	}
	return s.SetBytes(ctx, key, text)
}

// GetBytes returns the bytes stored under key. A missing key is not an error, but a failed read is.
func (s State) GetBytes(ctx context.Context, key string) (value []byte, found bool, err error) {
	return host.From(ctx).Get(host.Scope(s), key)
}

// SetBytes stores value under key. It returns an error if the host refuses or fails the write.
func (s State) SetBytes(ctx context.Context, key string, value []byte) error {
	return host.From(ctx).Set(host.Scope(s), key, value)
}

// Delete removes the value under key, if there is one. It returns an error if the host refuses or
// fails the write.
func (s State) Delete(ctx context.Context, key string) error {
	return host.From(ctx).Delete(host.Scope(s), key)
}

// Keys returns the keys that start with prefix, sorted. It returns an error if the host fails the read.
func (s State) Keys(ctx context.Context, prefix string) ([]string, error) {
	return host.From(ctx).Keys(host.Scope(s), prefix)
}
