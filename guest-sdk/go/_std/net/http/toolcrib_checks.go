package http

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
)

// checkForHost refuses a request that the host would send differently from what the program asked for.
func (t *Transport) checkForHost(ctx context.Context, request *Request) error {
	url := request.URL
	switch {
	case sendThroughHost == nil:
		return errors.New("net/http needs the current toolcrib SDK: import \"toolcrib\", and run `go mod vendor` again if you use it")
	case url == nil || url.Host == "":
		return errors.New("the request's URL has no host")
	case url.Scheme != "http" && url.Scheme != "https":
		return fmt.Errorf("unsupported protocol scheme %q", url.Scheme)
	case request.Host != "" && !strings.EqualFold(request.Host, url.Host):
		return errors.New("a plugin's request cannot have a Host other than its URL's")
	case request.Header.Get("Upgrade") != "":
		return errors.New("a plugin has no sockets, so a request cannot upgrade to another protocol")
	}
	if t.Proxy != nil {
		if proxy, err := t.Proxy(request); err != nil {
			return err
		} else if proxy != nil {
			return unsupportedSetting("Proxy")
		}
	}
	port := "80"
	if url.Scheme == "https" {
		port = "443"
		if setting := t.customTLSSetting(url.Hostname()); setting != "" {
			return unsupportedSetting(setting)
		}
	}
	return t.checkDialer(ctx, net.JoinHostPort(url.Hostname(), cmp.Or(url.Port(), port)))
}

func unsupportedSetting(name string) error {
	return fmt.Errorf("a plugin has no sockets, and the host that makes its connections cannot apply the Transport's %s: remove that setting", name)
}

// customTLSSetting names a setting that changes whom the client trusts or who it claims to be.
// InsecureSkipVerify is not among them: the host verifies anyway, and says so if that fails.
func (t *Transport) customTLSSetting(serverName string) string {
	config := t.TLSClientConfig
	switch {
	case t.DialTLSContext != nil || t.DialTLS != nil:
		return "TLS dialer"
	case config == nil:
		return ""
	case config.RootCAs != nil:
		return "TLSClientConfig.RootCAs"
	case len(config.Certificates) > 0 || config.GetClientCertificate != nil:
		return "client certificate"
	case config.VerifyPeerCertificate != nil || config.VerifyConnection != nil:
		return "certificate check"
	case config.ServerName != "" && !strings.EqualFold(config.ServerName, serverName):
		return "TLSClientConfig.ServerName"
	case config.MinVersion > tls.VersionTLS12:
		return "TLSClientConfig.MinVersion"
	}
	return ""
}

// checkDialer calls the Transport's dialer to learn what it does. Most only tune a net.Dialer, and so fail
// for want of a socket to address. The host can stand in for those, but not for one that dials
// elsewhere or refuses the address. The error is matched by its text, since a dialer need not wrap it.
func (t *Transport) checkDialer(ctx context.Context, address string) error {
	var conn net.Conn
	var err error
	switch {
	case t.DialContext != nil:
		conn, err = t.DialContext(ctx, "tcp", address)
	case t.Dial != nil:
		conn, err = t.Dial("tcp", address)
	default:
		return nil
	}
	if err == nil {
		if conn != nil {
			conn.Close()
		}
		return unsupportedSetting("dialer")
	}
	if strings.Contains(err.Error(), " "+address+": a plugin has no sockets;") {
		return nil
	}
	return err
}
