// Package hosthttp sends a net/http request to a [host.Host].
package hosthttp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"toolcrib/internal/host"
)

// RoundTrip sends the request to h, and closes its body.
func RoundTrip(h host.Host, request *http.Request) (*http.Response, error) {
	outgoing, err := toHostRequest(request)
	if err != nil {
		return nil, err
	}
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	received, err := h.Send(request.Context(), outgoing)
	if err != nil {
		return nil, err
	}
	return toHTTPResponse(request, received), nil
}

// toHostRequest converts a request for the host. It reads and closes the body.
func toHostRequest(request *http.Request) (converted host.Request, err error) {
	if request.Body != nil {
		defer request.Body.Close()
		if converted.Body, err = io.ReadAll(request.Body); err != nil {
			return converted, fmt.Errorf("cannot read the request's body: %w", err)
		}
	}
	if request.URL == nil {
		return converted, errors.New("the request has no URL")
	}
	if request.Host != "" && !strings.EqualFold(request.Host, request.URL.Host) {
		return converted, errors.New("a plugin's request cannot have a Host other than its URL's")
	}
	// http.Client has already copied any user and password into the Authorization header.
	url := *request.URL
	url.User, url.Fragment, url.RawFragment = nil, "", ""
	converted.URL = url.String()
	converted.Method = cmp.Or(request.Method, http.MethodGet)
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		for _, value := range request.Header[name] {
			converted.Headers = append(converted.Headers, host.Header{Name: name, Value: value})
		}
	}
	return converted, nil
}

func toHTTPResponse(request *http.Request, received host.Response) *http.Response {
	header := make(http.Header, len(received.Headers))
	for _, h := range received.Headers {
		header.Add(h.Name, h.Value)
	}
	length := int64(len(received.Body))
	if request.Method == http.MethodHead {
		length = -1
		if stated, err := strconv.ParseUint(header.Get("Content-Length"), 10, 63); err == nil {
			length = int64(stated)
		}
	}
	return &http.Response{
		Status:        strings.TrimSpace(strconv.Itoa(received.Status) + " " + http.StatusText(received.Status)),
		StatusCode:    received.Status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        header,
		Body:          io.NopCloser(bytes.NewReader(received.Body)),
		ContentLength: length,
		Request:       request,
	}
}
