package toolcribhttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	_ "toolcrib/toolcribhttp"
	"toolcrib/toolcribtest"
)

func contextWithHandler(t *testing.T, handler http.HandlerFunc) context.Context {
	return (&toolcribtest.Host{HTTP: handler}).Context(t.Context())
}

// loopback starts a local server, so that a request that bypasses the fake host stays on this machine.
func loopback(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusAccepted)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func request(t *testing.T, ctx context.Context, method, url string) *http.Request {
	r, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader("sent"))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestTheDefaultClientGoesThroughTheHost(t *testing.T) {
	ctx := contextWithHandler(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, _, _ := r.BasicAuth()
		w.Header()["X-Reply"] = r.Header["X-Sent"]
		w.WriteHeader(http.StatusTeapot)
		fmt.Fprintln(w, r.Method, r.URL, user, string(body))
	})
	url := loopback(t)
	r := request(t, ctx, "PUT", strings.Replace(url, "//", "//ada:pw@", 1)+"/a?b=c#d")
	r.Header["X-Sent"] = []string{"1", "2"}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	got := fmt.Sprintf("%s %v %s", response.Status, response.Header["X-Reply"], body)
	if want := "418 I'm a teapot [1 2] PUT " + url + "/a?b=c ada sent\n"; got != want || response.ContentLength != int64(len(body)) {
		t.Errorf("got %q of length %d; want %q", got, response.ContentLength, want)
	}
}

func TestAHeadResponseHasTheLengthThatTheServerStates(t *testing.T) {
	ctx := contextWithHandler(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "12") })
	if response, err := http.DefaultClient.Do(request(t, ctx, "HEAD", loopback(t))); err != nil || response.ContentLength != 12 {
		t.Errorf("got %+v, %v", response, err)
	}
}

func TestTheHostsRefusalIsTheError(t *testing.T) {
	_, err := http.DefaultClient.Do(request(t, toolcribtest.NewHost().Context(t.Context()), "GET", loopback(t)))
	if err == nil || !strings.Contains(err.Error(), "has no network") {
		t.Errorf("got %v", err)
	}
}

func TestACancelledOrMisaddressedRequestIsNotSent(t *testing.T) {
	ctx, cancel := context.WithCancel(contextWithHandler(t, func(http.ResponseWriter, *http.Request) { t.Error("it was sent") }))
	url := loopback(t)
	misaddressed := request(t, ctx, "GET", url)
	misaddressed.Host = "localhost"
	if _, err := http.DefaultClient.Do(misaddressed); err == nil || !strings.Contains(err.Error(), "Host") {
		t.Errorf("got %v", err)
	}
	cancel()
	if _, err := http.DefaultClient.Do(request(t, ctx, "GET", url)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestWithNoHostARequestGoesToTheNetwork(t *testing.T) {
	if response, err := http.Get(loopback(t)); err != nil || response.StatusCode != http.StatusAccepted {
		t.Errorf("got %+v, %v", response, err)
	}
}
