// A plugin that uses the standard library in the usual way, with no import that is only for its effect.
package main

import (
	"context"
	"errors"
	"net"
	"os"
	"time"

	"toolcrib"
)

var greeting = os.Getenv("GREETING")

type none = struct{}

func register[In, Out any](name string, fn func(context.Context, In) (Out, error)) {
	toolcrib.Register(toolcrib.Tool{Name: name, Description: "A test."}, fn)
}

func init() {
	needs := toolcrib.Needs{Env: []string{"GREETING"}, Limits: toolcrib.Limits{Fuel: 1e12, Timeout: "2min"}}
	toolcrib.Register(toolcrib.Tool{Name: "greeting", Description: "A test.", Needs: needs},
		func(context.Context, none) (string, error) { return greeting, nil })

	register("noon_utc", func(_ context.Context, in struct{ Zone string }) (string, error) {
		zone, err := time.LoadLocation(in.Zone)
		if err != nil {
			return "", err
		}
		return time.Date(2024, 7, 1, 12, 0, 0, 0, time.UTC).In(zone).Format("15:04 MST"), nil
	})

	register("temporary", func(context.Context, none) ([]string, error) {
		file, err := os.CreateTemp("", "note")
		if err != nil {
			return nil, err
		}
		_, writeErr := file.WriteString("kept")
		text, readErr := os.ReadFile(file.Name())
		return []string{os.TempDir(), string(text)}, errors.Join(writeErr, readErr, file.Close())
	})

	register("write_relative", func(context.Context, none) (none, error) {
		return none{}, os.WriteFile("note.txt", []byte("kept"), 0o666)
	})

	register("sockets", func(_ context.Context, in struct{ Address string }) ([]string, error) {
		_, dial := net.Dial("tcp", in.Address)
		_, listen := net.Listen("tcp", "127.0.0.1:0")
		_, lookup := net.LookupHost("plugin.invalid")
		return []string{dial.Error(), listen.Error(), lookup.Error()}, nil
	})

	register("remember", remember)
}

// remember uses each part of the host that a test can see.
func remember(ctx context.Context, in struct{ URL string }) (toolcrib.Output, error) {
	var count int
	if _, err := toolcrib.SessionState.Get(ctx, "count", &count); err != nil {
		return toolcrib.Output{}, err
	}
	err := errors.Join(
		toolcrib.SessionState.Set(ctx, "count", count+1),
		toolcrib.PluginState.Delete(ctx, "stale"),
		toolcrib.Emit(ctx, map[string]int{"turn": toolcrib.CurrentCall(ctx).Turn}),
	)
	if err != nil {
		return toolcrib.Output{}, err
	}
	toolcrib.Progress(ctx, 1, 2, "half")
	toolcrib.Logger(ctx).Warn("careful")
	page, err := get(ctx, clients["default"](), in.URL)
	if err != nil || page.Status != 200 {
		return toolcrib.Output{}, &toolcrib.Error{Message: "no page", Data: page.Status}
	}
	return toolcrib.Output{
		Message:     page.Body,
		Data:        count + 1,
		Status:      "queued",
		ClientEvent: map[string]bool{"saved": true},
		Attachments: []toolcrib.Attachment{{MIMEType: "image/png", Bytes: []byte{0xff}, Name: "a.png"}},
	}, nil
}

func main() {}
