package net

import (
	"context"
	"errors"
	"syscall"
)

// Go's own network for WASI is an in-memory fake, on which every real address refuses the connection.
// These functions replace its two entrances, so that the error gives the true cause.

// The text of errNoSockets is also known to checkDialer in net/http.
var (
	errNoSockets    = errors.New("a plugin has no sockets; it reaches the network only by HTTP, through net/http")
	errCustomDialer = errors.New("a plugin has no sockets, so a dialer cannot have a Control, a Resolver or a LocalAddr")
)

func socket(context.Context, string, int, int, int, bool, sockaddr, sockaddr, func(context.Context, string, string, syscall.RawConn) error) (*netFD, error) {
	return nil, errNoSockets
}

// DialContext fails without looking the address up, and names it in the error.
func (d *Dialer) DialContext(_ context.Context, network, address string) (Conn, error) {
	err := errNoSockets
	if d.Control != nil || d.ControlContext != nil || d.LocalAddr != nil || (d.Resolver != nil && d.Resolver.Dial != nil) {
		err = errCustomDialer
	}
	return nil, &OpError{Op: "dial", Net: network, Addr: unresolvedAddr{network, address}, Err: err}
}

type unresolvedAddr struct{ network, address string }

func (a unresolvedAddr) Network() string { return a.network }
func (a unresolvedAddr) String() string  { return a.address }
