package toolcribtest

import (
	"bytes"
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

// standIn is the side of a Host that tools reach. As a type of its own it keeps these methods out
// of the public interface.
type standIn struct {
	host *Host
	// pending holds the writes of a Run until it succeeds. If it is nil, writes land at once.
	pending map[stateKey][]byte
}

// stateKey names a stored value. The session is empty in the plugin's scope, and a nil value
// stands for a deleted one.
type stateKey struct{ session, key string }

func (s standIn) Current() host.Call {
	call := s.host.Call
	return host.Call{ID: call.ID, Session: call.Session, Turn: uint32(call.Turn), Metadata: string(call.Metadata)}
}

func (s standIn) Emit(event string) {
	record(s.host, &s.host.events, json.RawMessage(event))
}

func (s standIn) Progress(done, total float64, message string) {
	record(s.host, &s.host.progress, Progress{Done: done, Total: total, Message: message})
}

func (s standIn) Log(level host.Level, message string) {
	levels := [...]slog.Level{slog.LevelDebug, slog.LevelInfo, slog.LevelWarn, slog.LevelError}
	record(s.host, &s.host.logs, Log{Level: levels[level], Message: message})
}

func (s standIn) Send(sent host.Request) (host.Response, error) {
	if s.host.HTTP == nil {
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
	s.host.HTTP.ServeHTTP(recorder, request)
	response := host.Response{Status: recorder.Code, Body: recorder.Body.Bytes()}
	for name, values := range recorder.Result().Header {
		for _, value := range values {
			response.Headers = append(response.Headers, host.Header{Name: name, Value: value})
		}
	}
	return response, nil
}

func (s standIn) Get(scope host.Scope, key string) ([]byte, bool, error) {
	values, err := s.visible(scope)
	return bytes.Clone(values[key]), values[key] != nil, err
}

func (s standIn) Keys(scope host.Scope, prefix string) ([]string, error) {
	values, err := s.visible(scope)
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

func (s standIn) Set(scope host.Scope, key string, value []byte) error {
	return s.write(scope, key, append([]byte{}, value...))
}

func (s standIn) Delete(scope host.Scope, key string) error {
	return s.write(scope, key, nil)
}

func (s standIn) session(scope host.Scope) (string, error) {
	if scope == host.Plugin {
		return "", nil
	}
	if s.host.Call.Session == "" {
		return "", errors.New("this call has no session")
	}
	return s.host.Call.Session, nil
}

// visible returns a scope's values, with this call's writes on top.
func (s standIn) visible(scope host.Scope) (map[string][]byte, error) {
	session, err := s.session(scope)
	if err != nil {
		return nil, err
	}
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	values := map[string][]byte{}
	for _, layer := range []map[stateKey][]byte{s.host.state, s.pending} {
		for name, value := range layer {
			if name.session == session {
				values[name.key] = value
			}
		}
	}
	return values, nil
}

func (s standIn) write(scope host.Scope, key string, value []byte) error {
	session, err := s.session(scope)
	if err != nil {
		return err
	}
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	target := s.pending
	if target == nil {
		target = s.stored()
	}
	target[stateKey{session, key}] = value
	return nil
}

func (s standIn) commit() {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	maps.Copy(s.stored(), s.pending)
}

// stored needs the host's lock.
func (s standIn) stored() map[stateKey][]byte {
	if s.host.state == nil {
		s.host.state = map[stateKey][]byte{}
	}
	return s.host.state
}
