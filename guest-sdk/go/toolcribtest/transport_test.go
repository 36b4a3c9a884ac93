package toolcribtest_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"toolcrib/toolcribtest"
)

func TestTheDefaultClientReachesAHostOnlyWithItsContext(t *testing.T) {
	answering := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
	}
	server := httptest.NewServer(answering(http.StatusAccepted))
	defer server.Close()
	withHost := (&toolcribtest.Host{HTTP: answering(http.StatusTeapot)}).Context(t.Context())
	for _, c := range []struct {
		ctx  context.Context
		url  string
		want int
	}{
		{t.Context(), server.URL, http.StatusAccepted},
		{withHost, server.URL, http.StatusTeapot},
		{withHost, strings.Replace(server.URL, "http", "https", 1), http.StatusTeapot},
	} {
		request, _ := http.NewRequestWithContext(c.ctx, "GET", c.url, nil)
		if response, err := http.DefaultClient.Do(request); err != nil || response.StatusCode != c.want {
			t.Errorf("%s: got %+v, %v; want %d", c.url, response, err, c.want)
		}
	}
}
