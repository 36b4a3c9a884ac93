package toolcribtest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"toolcrib/internal/host"
)

// connection implements [host.Host] for a Host. It is a separate type so that these methods stay
// out of the public API.
type connection struct {
	host *Host
	// pending buffers the writes of a Run until it succeeds. If it is nil, writes apply immediately.
	pending map[stateKey][]byte
}

// stateKey names a stored value. The session is empty for the plugin scope. In the maps that use
// this key, a nil value marks a deleted entry.
type stateKey struct{ session, key string }

func (c connection) Current() host.Call {
	call := c.host.Call
	return host.Call{ID: call.ID, Session: call.Session, Turn: uint32(call.Turn), Metadata: string(call.Metadata)}
}

func (c connection) Emit(event string) {
	record(c.host, &c.host.events, json.RawMessage(event))
}

func (c connection) Progress(done, total float64, message string) {
	record(c.host, &c.host.progress, Progress{Done: done, Total: total, Message: message})
}

func (c connection) Log(level host.Level, message string) {
	levels := [...]slog.Level{slog.LevelDebug, slog.LevelInfo, slog.LevelWarn, slog.LevelError}
	record(c.host, &c.host.logs, Log{Level: levels[level], Message: message})
}

func (c connection) Send(_ context.Context, sent host.Request) (host.Response, error) {
	if c.host.HTTP == nil {
		return host.Response{}, errors.New("this test host has no network: set its HTTP handler")
	}
	request, err := http.NewRequest(sent.Method, sent.URL, bytes.NewReader(sent.Body))
	if err != nil {
		return host.Response{}, err
	}
	for _, h := range sent.Headers {
		request.Header.Add(h.Name, h.Value)
	}
	recorder := httptest.NewRecorder()
	c.host.HTTP.ServeHTTP(recorder, request)
	response := host.Response{Status: recorder.Code, Body: recorder.Body.Bytes()}
	for name, values := range recorder.Result().Header {
		for _, value := range values {
			response.Headers = append(response.Headers, host.Header{Name: name, Value: value})
		}
	}
	return response, nil
}

func (c connection) Get(scope host.Scope, key string) ([]byte, bool, error) {
	values, err := c.visible(scope)
	return bytes.Clone(values[key]), values[key] != nil, err
}

func (c connection) Keys(scope host.Scope, prefix string) ([]string, error) {
	values, err := c.visible(scope)
	if err != nil {
		return nil, err
	}
	keys := []string{}
	for key, value := range values {
		if value != nil && strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys, nil
}

func (c connection) Set(scope host.Scope, key string, value []byte) error {
	return c.write(scope, key, append([]byte{}, value...))
}

func (c connection) Delete(scope host.Scope, key string) error {
	return c.write(scope, key, nil)
}

func (c connection) session(scope host.Scope) (string, error) {
	if scope == host.Plugin {
		return "", nil
	}
	if c.host.Call.Session == "" {
		return "", errors.New("this call has no session")
	}
	return c.host.Call.Session, nil
}

// visible returns a scope's values, including this call's uncommitted writes.
func (c connection) visible(scope host.Scope) (map[string][]byte, error) {
	session, err := c.session(scope)
	if err != nil {
		return nil, err
	}
	c.host.mu.Lock()
	defer c.host.mu.Unlock()
	values := map[string][]byte{}
	for _, layer := range []map[stateKey][]byte{c.host.state, c.pending} {
		for name, value := range layer {
			if name.session == session {
				values[name.key] = value
			}
		}
	}
	return values, nil
}

func (c connection) write(scope host.Scope, key string, value []byte) error {
	session, err := c.session(scope)
	if err != nil {
		return err
	}
	c.host.mu.Lock()
	defer c.host.mu.Unlock()
	target := c.pending
	if target == nil {
		target = c.stored()
	}
	target[stateKey{session, key}] = value
	return nil
}

func (c connection) commit() {
	c.host.mu.Lock()
	defer c.host.mu.Unlock()
	maps.Copy(c.stored(), c.pending)
}

// stored returns the committed state, creating it if needed. The caller must hold host.mu.
func (c connection) stored() map[stateKey][]byte {
	if c.host.state == nil {
		c.host.state = map[stateKey][]byte{}
	}
	return c.host.state
}
