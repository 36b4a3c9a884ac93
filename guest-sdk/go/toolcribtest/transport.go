package toolcribtest

import (
	"net/http"

	"toolcrib/internal/host"
	"toolcrib/internal/hosthttp"
)

// The default transport gives a Host the requests that carry its context. The transport is extended and
// not replaced, because much code asserts that it is an *http.Transport.
func init() {
	if transport, ok := http.DefaultTransport.(*http.Transport); ok {
		// HTTP/2 would register itself for "https", which only one protocol can.
		transport.Protocols = new(http.Protocols)
		transport.Protocols.SetHTTP1(true)
		transport.RegisterProtocol("http", hostProtocol{})
		transport.RegisterProtocol("https", hostProtocol{})
	}
}

type hostProtocol struct{}

func (hostProtocol) RoundTrip(request *http.Request) (*http.Response, error) {
	if h, ok := host.From(request.Context()).(connection); ok {
		return hosthttp.RoundTrip(h, request)
	}
	return nil, http.ErrSkipAltProtocol
}
