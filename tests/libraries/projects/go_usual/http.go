package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"time"

	"toolcrib/toolcribhttp"
)

const brief = 50 * time.Millisecond

func using(transport http.RoundTripper) func() *http.Client {
	return func() *http.Client { return &http.Client{Transport: transport} }
}

var clients = map[string]func() *http.Client{
	"default": func() *http.Client { return http.DefaultClient },
	"clone":   func() *http.Client { return &http.Client{Transport: http.DefaultTransport.(*http.Transport).Clone()} },
	"library": using(&http.Transport{
		Proxy:           http.ProxyFromEnvironment,
		DialContext:     (&net.Dialer{Timeout: time.Minute}).DialContext,
		TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12},
	}),
	"sdk": using(toolcribhttp.Transport{}),
	"jar": func() *http.Client {
		jar, _ := cookiejar.New(nil)
		return &http.Client{Jar: jar}
	},
	"no_redirects": func() *http.Client {
		return &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	},
	"timeout":        func() *http.Client { return &http.Client{Timeout: brief} },
	"sdk_timeout":    func() *http.Client { return &http.Client{Timeout: brief, Transport: toolcribhttp.Transport{}} },
	"header_timeout": using(&http.Transport{ResponseHeaderTimeout: brief}),
	"proxy":          using(&http.Transport{Proxy: func(r *http.Request) (*url.URL, error) { return r.URL, nil }}),
	"roots":          using(&http.Transport{TLSClientConfig: &tls.Config{RootCAs: x509.NewCertPool()}}),
	"unix": using(&http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", "/tmp/own.sock")
	}}),
	"guarded": using(&http.Transport{
		DialContext: (&net.Dialer{Control: func(string, string, syscall.RawConn) error { return nil }}).DialContext,
	}),
}

type page struct {
	Status       int
	URL, Body    string
	Uncompressed bool
}

func get(ctx context.Context, client *http.Client, url string) (page, error) {
	request, err := http.NewRequestWithContext(ctx, "GET", url, nil)
	if err != nil {
		return page{}, err
	}
	return read(client.Do(request))
}

func read(response *http.Response, err error) (page, error) {
	var failure net.Error
	if errors.As(err, &failure) {
		return page{}, fmt.Errorf("timeout=%t denied=%t %w", failure.Timeout(), errors.Is(err, fs.ErrPermission), err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return page{response.StatusCode, response.Request.URL.String(), string(body), response.Uncompressed}, err
}

func init() {
	register("get", func(ctx context.Context, in struct{ Client, URL string }) (page, error) {
		return get(ctx, clients[in.Client](), in.URL)
	})

	register("post", func(_ context.Context, in struct{ URL string }) (page, error) {
		return read(http.Post(in.URL, "text/plain", strings.NewReader("sent")))
	})

	register("get_together", func(ctx context.Context, in struct{ URLs []string }) ([]string, error) {
		bodies, failures := make([]string, len(in.URLs)), make([]error, len(in.URLs))
		var group sync.WaitGroup
		for i, url := range in.URLs {
			group.Add(1)
			go func() {
				defer group.Done()
				page, err := get(ctx, http.DefaultClient, url)
				bodies[i], failures[i] = page.Body, err
			}()
		}
		group.Wait()
		return bodies, errors.Join(failures...)
	})

	// race cancels one request once another has been answered.
	register("race", func(ctx context.Context, in struct{ Slow, Fast string }) (page, error) {
		ctx, cancel := context.WithCancel(ctx)
		go func() {
			defer cancel()
			_, _ = get(ctx, http.DefaultClient, in.Fast)
		}()
		return get(ctx, http.DefaultClient, in.Slow)
	})
}
