// Package toolcribhttp is an HTTP transport that hands each request to the host.
//
// A plugin does not need it, because "toolcrib build" makes net/http itself do that. Importing it changes
// nothing in a plugin. In a native program it replaces [http.DefaultTransport] with a [Transport].
package toolcribhttp

import (
	"net/http"
	"runtime"

	"toolcrib/internal/host"
	"toolcrib/internal/hosthttp"
)

// nativeTransport is the original default transport, for native programs that have no host.
var nativeTransport = http.DefaultTransport

func init() {
	if runtime.GOOS != "wasip1" {
		http.DefaultTransport = Transport{}
	}
}

// Transport is an [http.RoundTripper] that hands each request to the host. The host allows only
// what the plugin has been granted, adds secrets and follows redirects, so a client's CheckRedirect
// and Jar do not see those. Bodies are buffered in memory.
//
// In a native test, a request with the context of a toolcribtest.Host goes to that host's handler.
// Any other goes to the network, as it would without this package.
type Transport struct {
	_ struct{} // Forces keyed literals, so that fields can be added.
}

// RoundTrip implements [http.RoundTripper]. It returns an error if the host refuses or fails the
// request, the context is done, the body cannot be read, or the request has no URL or a Host
// that differs from its URL's. An error status is not an error.
func (Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	h := host.From(request.Context())
	if h == (host.Absent{}) {
		return nativeTransport.RoundTrip(request)
	}
	return hosthttp.RoundTrip(h, request)
}
