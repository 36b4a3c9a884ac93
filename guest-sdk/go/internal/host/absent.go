package host

import (
	"context"
	"errors"
)

// ErrAbsent is the error of every HTTP or state operation when there is no host.
var ErrAbsent = errors.New("there is no host: in a test, pass the Context of a toolcribtest.Host")

// Absent is the stub that a native program uses by default. It discards events, progress and logs.
type Absent struct{}

func (Absent) Current() Call                                   { return Call{} }
func (Absent) Emit(string)                                     {}
func (Absent) Progress(float64, float64, string)               {}
func (Absent) Log(Level, string)                               {}
func (Absent) Send(context.Context, Request) (Response, error) { return Response{}, ErrAbsent }
func (Absent) Get(Scope, string) ([]byte, bool, error)         { return nil, false, ErrAbsent }
func (Absent) Set(Scope, string, []byte) error                 { return ErrAbsent }
func (Absent) Delete(Scope, string) error                      { return ErrAbsent }
func (Absent) Keys(Scope, string) ([]string, error)            { return nil, ErrAbsent }
