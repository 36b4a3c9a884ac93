package abi

import (
	"context"
	"io/fs"
	"maps"
	"math"
	"slices"
	"structs"
	"time"
	"unsafe"

	"toolcrib/internal/host"
)

type header struct {
	_           structs.HostLayout
	name, value text
}

type response struct {
	_       structs.HostLayout
	status  uint16
	headers list[header]
	body    list[byte]
}

type failure struct {
	_       structs.HostLayout
	kind    failureKind
	message text
}

type failureKind uint8

// The kinds that a tool can test for, numbered as in the WIT.
const (
	denied failureKind = iota
	timedOut
)

// finished has a result<response, failure>. If failed is set, the memory of response contains a failure.
type finished struct {
	_        structs.HostLayout
	id       uint32
	failed   bool
	response response
}

// requestError is a [net.Error], and a denied request's matches [fs.ErrPermission].
type requestError struct {
	kind    failureKind
	message string
}

func (e *requestError) Error() string        { return e.message }
func (e *requestError) Timeout() bool        { return e.kind == timedOut }
func (e *requestError) Temporary() bool      { return e.kind == timedOut }
func (e *requestError) Is(target error) bool { return e.kind == denied && target == fs.ErrPermission }

// outcome is how a request ended.
type outcome struct {
	response host.Response
	err      error
}

var requests = outstanding[outcome]{wait: waitForRequest, cancel: cancelRequest}

// sendForStd is what the additions to net/http in _std call. They repeat its type, so change both together.
var sendForStd = func(ctx context.Context, method, url string, header map[string][]string, body []byte, timeout time.Duration) (int, map[string][]string, []byte, error) {
	request := host.Request{Method: method, URL: url, Body: body}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			request.Headers = append(request.Headers, host.Header{Name: name, Value: value})
		}
	}
	response, err := send(ctx, request, timeout, false)
	received := map[string][]string{}
	for _, h := range response.Headers {
		received[h.Name] = append(received[h.Name], h.Value)
	}
	return response.Status, received, response.Body, err
}

func (imports) Send(ctx context.Context, request host.Request) (host.Response, error) {
	return send(ctx, request, 0, true)
}

// send blocks only its own goroutine. A timeout of zero is none.
func send(ctx context.Context, request host.Request, timeout time.Duration, followRedirects bool) (host.Response, error) {
	if err := context.Cause(ctx); err != nil {
		return host.Response{}, err
	}
	result, err := requests.await(ctx, startRequest(request, timeout, followRedirects))
	if err != nil {
		return host.Response{}, err
	}
	return result.response, result.err
}

//go:wasmimport toolcrib:plugin/http@0.1.0 start
func httpStart(method, methodLength, url, urlLength, headers, headerCount, body, bodyLength uint32,
	hasConnectTimeout bool, connectMS uint32, hasReadTimeout bool, readMS uint32, followRedirects bool) uint32

func startRequest(request host.Request, timeout time.Duration, followRedirects bool) uint32 {
	begin()
	defer end()
	headers := make([]header, len(request.Headers))
	for i, h := range request.Headers {
		headers[i] = header{name: lowerText(h.Name), value: lowerText(h.Value)}
	}
	method := lowerText(request.Method)
	url := lowerText(request.URL)
	headerList := lowerList(headers)
	body := lowerList(request.Body)
	timeoutMS := uint32(min(max(timeout.Milliseconds(), 1), math.MaxUint32))
	return httpStart(method.address, method.length, url.address, url.length,
		headerList.address, headerList.length, body.address, body.length, false, 0, timeout > 0, timeoutMS, followRedirects)
}

//go:wasmimport toolcrib:plugin/http@0.1.0 wait
func httpWait(ids, idCount uint32, hasTimeout bool, timeoutMS, area uint32)

func waitForRequest(ids []uint32, timeout time.Duration) (id uint32, result outcome, found bool) {
	begin()
	defer end()
	idList := lowerList(ids)
	f, area := returnArea[option[finished]]()
	httpWait(idList.address, idList.length, true, uint32(timeout.Milliseconds()), area)
	if !f.some {
		return 0, result, false
	}
	r := &f.value.response
	if f.value.failed {
		cause := (*failure)(unsafe.Pointer(r))
		return f.value.id, outcome{err: &requestError{cause.kind, cause.message.lift()}}, true
	}
	result.response = host.Response{Status: int(r.status), Body: r.body.lift()}
	for _, h := range r.headers.lift() {
		result.response.Headers = append(result.response.Headers, host.Header{Name: h.name.lift(), Value: h.value.lift()})
	}
	return f.value.id, result, true
}

//go:wasmimport toolcrib:plugin/http@0.1.0 cancel
func httpCancel(id uint32)

func cancelRequest(id uint32) {
	begin()
	defer end()
	httpCancel(id)
}
