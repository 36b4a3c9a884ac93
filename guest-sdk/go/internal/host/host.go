// Package host defines the interface between a tool and whatever runs it: the real host in a plugin,
// or a fake in a test.
package host

import "context"

// Host mirrors the imports of the toolset-plugin world.
type Host interface {
	Current() Call
	Emit(event string)
	// Progress takes a total of zero for an unknown one.
	Progress(done, total float64, message string)
	Log(level Level, message string)
	Send(ctx context.Context, request Request) (Response, error)
	Get(scope Scope, key string) (value []byte, found bool, err error)
	Set(scope Scope, key string, value []byte) error
	Delete(scope Scope, key string) error
	Keys(scope Scope, prefix string) ([]string, error)
}

// Call is the call in progress. Its Metadata is a JSON object.
type Call struct {
	ID, Session string
	Turn        uint32
	Metadata    string
}

// Level is the severity of a log message.
type Level uint32

// The levels, numbered as in the WIT.
const (
	Debug Level = iota
	Info
	Warn
	Error
)

// Scope selects which calls share a stored value.
type Scope uint32

// The scopes, numbered as in the WIT.
const (
	Session Scope = iota
	Plugin
)

// Header is one HTTP header.
type Header struct{ Name, Value string }

// Request is an HTTP request with its complete body.
type Request struct {
	Method, URL string
	Headers     []Header
	Body        []byte
}

// Response is an HTTP response with its complete body.
type Response struct {
	Status  int
	Headers []Header
	Body    []byte
}

// Default is the host for any context that carries none. A plugin sets it to the real one.
var Default Host = Absent{}

type key struct{}

// With returns a context that carries h, so that parallel tests can each have their own host.
func With(ctx context.Context, h Host) context.Context {
	return context.WithValue(ctx, key{}, h)
}

// From returns the host that ctx carries, or else Default.
func From(ctx context.Context) Host {
	if h, ok := ctx.Value(key{}).(Host); ok {
		return h
	}
	return Default
}
