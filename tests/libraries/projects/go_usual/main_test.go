package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"testing"

	"toolcrib"
	"toolcrib/toolcribtest"
)

func TestTheTestHostSeesWhatACallDid(t *testing.T) {
	host := toolcribtest.NewHost()
	host.Call.Turn = 4
	mux := http.NewServeMux()
	mux.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "mocked") })
	host.HTTP = mux
	ctx := host.Context(t.Context())
	if err := errors.Join(toolcrib.SessionState.Set(ctx, "count", 6), toolcrib.PluginState.Set(ctx, "stale", 1)); err != nil {
		t.Fatal(err)
	}

	output, err := host.Run(ctx, "remember", `{"URL": "https://mocked.invalid/page"}`)
	if err != nil {
		t.Fatal(err)
	}
	file, report := output.Attachments[0], host.Progress()[0]
	got := fmt.Sprintf("%s %s %s %s %s %x %s %v/%v %s", output.Message, output.Data, output.Status, output.ClientEvent,
		file.Name, file.Bytes, host.Events(), report.Done, report.Total, report.Message)
	if want := `mocked 7 queued {"saved":true} a.png ff [{"turn":4}] 1/2 half`; got != want {
		t.Errorf("got %s; want %s", got, want)
	}

	if logs := host.Logs(); len(logs) != 1 || logs[0].Level != slog.LevelWarn || logs[0].Message != "careful" {
		t.Errorf("got %v", logs)
	}

	var failure *toolcrib.Error
	_, err = host.Run(ctx, "remember", `{"URL": "https://mocked.invalid/absent"}`)
	if !errors.As(err, &failure) || fmt.Sprintf("%s %s", failure.Message, failure.Data) != "no page 404" {
		t.Errorf("got %v", err)
	}

	var count int
	_, countErr := toolcrib.SessionState.Get(ctx, "count", &count)
	isStale, staleErr := toolcrib.PluginState.Get(ctx, "stale", new(int))
	if count != 7 || isStale || countErr != nil || staleErr != nil {
		t.Errorf("got %d, %t, %v, %v", count, isStale, countErr, staleErr)
	}
}
