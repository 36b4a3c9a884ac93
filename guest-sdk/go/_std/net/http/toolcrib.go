package http

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	_ "unsafe" // For go:linkname.
)

// sendThroughHost is defined by the SDK, which a standard package cannot import.
//
//go:linkname sendThroughHost toolcrib/internal/abi.sendForStd
var sendThroughHost func(ctx context.Context, method, url string, header map[string][]string, body []byte, timeout time.Duration) (int, map[string][]string, []byte, error)

// RoundTrip hands the request to the toolcrib host. It returns a redirect as it is, for the Client to follow.
func (t *Transport) RoundTrip(request *Request) (*Response, error) {
	if request.URL != nil {
		if registered := t.alternateRoundTripper(request); registered != nil {
			if response, err := registered.RoundTrip(request); err != ErrSkipAltProtocol {
				return response, err
			}
		}
	}
	if request.Body != nil {
		defer request.Body.Close()
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	defer cancel(nil)
	if request.Cancel != nil {
		go func() {
			select {
			case <-request.Cancel:
				cancel(errRequestCanceled)
			case <-ctx.Done():
			}
		}()
	}
	if err := t.checkForHost(ctx, request); err != nil {
		return nil, err
	}
	body, err := readForHost(ctx, request)
	if err != nil {
		return nil, err
	}

	// Client has already copied any user and password into the Authorization header.
	url := *request.URL
	url.User, url.Fragment, url.RawFragment = nil, "", ""
	header, addedGzip := t.headerForHost(request)
	status, header, body, err := sendThroughHost(ctx, cmp.Or(request.Method, MethodGet), url.String(), header, body, t.ResponseHeaderTimeout)
	if err != nil {
		return nil, err
	}
	response := responseFromHost(request, status, header, body)
	if addedGzip && len(body) > 0 && strings.EqualFold(response.Header.Get("Content-Encoding"), "gzip") {
		if response.Body, err = gzip.NewReader(response.Body); err != nil {
			return nil, err
		}
		response.Header.Del("Content-Encoding")
		response.Header.Del("Content-Length")
		response.ContentLength, response.Uncompressed = -1, true
	}
	return response, nil
}

// readForHost reads the whole body. It does so in a goroutine, so that a stalled pipe cannot outlast ctx.
func readForHost(ctx context.Context, request *Request) ([]byte, error) {
	if request.Body == nil {
		return nil, nil
	}
	var body []byte
	done := make(chan error, 1)
	go func() {
		var err error
		body, err = io.ReadAll(request.Body)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-done:
		if err == nil && request.ContentLength > 0 && request.ContentLength != int64(len(body)) {
			err = fmt.Errorf("the request's ContentLength is %d, but its body has %d bytes", request.ContentLength, len(body))
		}
		if err == nil && len(request.Trailer) > 0 {
			err = errors.New("a plugin's request cannot have trailers")
		}
		return body, err
	}
}

// headerForHost adds the headers that a native Transport adds.
func (t *Transport) headerForHost(request *Request) (header Header, addedGzip bool) {
	if header = request.Header.Clone(); header == nil {
		header = Header{}
	}
	if _, isSet := header["User-Agent"]; !isSet {
		header.Set("User-Agent", defaultUserAgent)
	} else if header.Get("User-Agent") == "" {
		header.Del("User-Agent")
	}
	addedGzip = !t.DisableCompression && request.Method != MethodHead && header.Get("Accept-Encoding") == "" && header.Get("Range") == ""
	if addedGzip {
		header.Set("Accept-Encoding", "gzip")
	}
	return header, addedGzip
}

func responseFromHost(request *Request, status int, received Header, body []byte) *Response {
	header := make(Header, len(received))
	for name, values := range received {
		for _, value := range values {
			header.Add(name, value)
		}
	}
	// A native Transport does not show this header either.
	header.Del("Transfer-Encoding")
	length := int64(len(body))
	if request.Method == MethodHead {
		length = -1
		if stated, err := strconv.ParseUint(header.Get("Content-Length"), 10, 63); err == nil {
			length = int64(stated)
		}
	}
	return &Response{
		Status:        strings.TrimSpace(strconv.Itoa(status) + " " + StatusText(status)),
		StatusCode:    status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        header,
		Body:          io.NopCloser(bytes.NewReader(body)),
		ContentLength: length,
		Request:       request,
	}
}
