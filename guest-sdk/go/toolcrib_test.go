package toolcrib_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"toolcrib"
	"toolcrib/internal/registry"
	"toolcrib/toolcribtest"
)

type (
	none   = struct{}
	object = map[string]any
)

var plainTool = toolcrib.Tool{Name: "t", Description: "A tool."}

// emptyPlugin clears the registered tools until the test ends.
func emptyPlugin(t *testing.T) {
	before := registry.Plugin
	registry.Plugin = nil
	t.Cleanup(func() { registry.Plugin = before })
}

func nothing(context.Context, none) (none, error) { return none{}, nil }

func runToolReturning(t *testing.T, value any, failure error) (toolcrib.Output, error) {
	emptyPlugin(t)
	toolcrib.Register(plainTool, func(context.Context, none) (any, error) { return value, failure })
	return toolcribtest.NewHost().Run(t.Context(), "t", `{}`)
}

func TestAResultsTypeDecidesItsForm(t *testing.T) {
	rich := toolcrib.Output{
		Message:     "made",
		Data:        json.RawMessage(`{"n":1}`),
		Attachments: []toolcrib.Attachment{{MIMEType: "image/png", Bytes: []byte{1}, Name: "a.png", URI: "file:///a"}},
		Status:      "queued",
		Instruction: "Be brief.",
		ClientEvent: json.RawMessage(`{"type":"done"}`),
		AudioURL:    "https://example.com/a.mp3",
	}
	for _, c := range []struct {
		value any
		want  toolcrib.Output
	}{
		{"hello", toolcrib.Output{Message: "hello"}},
		{time.Unix(0, 0).UTC(), toolcrib.Output{Message: "1970-01-01T00:00:00Z"}},
		{object{"a": "<b>"}, toolcrib.Output{Data: json.RawMessage(`{"a":"<b>"}`)}},
		{0, toolcrib.Output{Data: json.RawMessage(`0`)}},
		{none{}, toolcrib.Output{}},
		{nil, toolcrib.Output{}},
		{(*toolcrib.Output)(nil), toolcrib.Output{}},
		{rich, rich},
		{&rich, rich},
	} {
		if got, err := runToolReturning(t, c.value, nil); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%#v: got %+v, %v", c.value, got, err)
		}
	}
}

func TestAWrappedErrorKeepsItsData(t *testing.T) {
	_, err := runToolReturning(t, "ignored", fmt.Errorf("saving: %w", &toolcrib.Error{Message: "full", Data: object{"code": 7}}))
	want := &toolcrib.Error{Message: "saving: full", Data: json.RawMessage(`{"code":7}`)}
	if !reflect.DeepEqual(err, want) {
		t.Errorf("got %#v", err)
	}
}

func TestAResultThatCannotBeEncodedFailsTheCall(t *testing.T) {
	for _, c := range []struct {
		value   any
		failure error
		want    string
	}{
		{math.NaN(), nil, "cannot encode the result"},
		{toolcrib.Output{ClientEvent: "done"}, nil, "ClientEvent: an event must encode as a JSON object"},
		{nil, &toolcrib.Error{Message: "full", Data: math.NaN()}, "the tool failed with: full"},
	} {
		if _, err := runToolReturning(t, c.value, c.failure); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v; want %s", err, c.want)
		}
	}
}

func TestBadCallsFailBeforeTheFunctionRuns(t *testing.T) {
	emptyPlugin(t)
	toolcrib.Register(plainTool, func(context.Context, struct{ N int8 }) (none, error) { panic("ran") })
	for _, c := range []struct{ tool, arguments, want string }{
		{"t", `{"N": 300}`, "invalid arguments"},
		{"t", `{"N"`, "invalid arguments"},
		{"other", `{}`, `no tool named "other"`},
	} {
		if _, err := toolcribtest.NewHost().Run(t.Context(), c.tool, c.arguments); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}

type panickingSchemer string

func (panickingSchemer) JSONSchema() json.RawMessage { panic("a call built a schema") }

func TestACallBuildsNoSchema(t *testing.T) {
	emptyPlugin(t)
	type args struct {
		V panickingSchemer `default:"x"`
	}
	toolcrib.Register(plainTool, func(_ context.Context, a *args) (panickingSchemer, error) { return a.V, nil })
	if got, err := toolcribtest.NewHost().Run(t.Context(), "t", `{}`); got.Message != "x" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTraitsBecomeMetadata(t *testing.T) {
	emptyPlugin(t)
	toolcrib.Register(toolcrib.Tool{
		Name:         "t",
		Description:  "A tool.",
		Idempotent:   true,
		Destructive:  new(bool),
		CacheKeyArgs: []string{},
		Needs: toolcrib.Needs{
			Hosts:   []string{"example.com"},
			Dirs:    []toolcrib.Dir{{Guest: "/notes", Write: true}},
			Secrets: []toolcrib.Secret{{FromEnv: "TOKEN", Host: "example.com", Header: "Authorization"}},
		},
		OutputSchema: 0,
		Extra:        object{"role": "admin"},
	}, func(context.Context, struct {
		Root string `hidden:"true"`
	}) (int, error) {
		return 0, nil
	})
	want := `{"idempotent":true,"destructive":false,"cache_key_args":[],"needs":{"hosts":["example.com"],` +
		`"dirs":[{"guest":"/notes","write":true}],"secrets":[{"from_env":"TOKEN","host":"example.com","header":"Authorization"}]},` +
		`"model_schema":{"type":"object","properties":{},"additionalProperties":false},"output_schema":{"type":"integer"},"role":"admin"}`
	if got, err := toolcribtest.Definitions(); err != nil || string(got[0].Metadata) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestDefinitionsReportEveryMistakeAtOnce(t *testing.T) {
	emptyPlugin(t)
	if _, err := toolcribtest.Definitions(); err == nil || !strings.Contains(err.Error(), "from init") {
		t.Errorf("with no tools, got %v", err)
	}
	for _, tool := range []toolcrib.Tool{
		plainTool,
		plainTool,
		{Description: "A tool."},
		{Name: "mute"},
		{Name: "twice", Description: "A tool.", ReadOnly: true, Extra: object{"read_only": false}},
		{Name: "shape", Description: "A tool.", OutputSchema: json.RawMessage(`{`)},
	} {
		toolcrib.Register(tool, nothing)
	}
	want := `tool "t": the name is registered twice
tool "": it has no Name
tool "mute": it has no Description: tell a model when to use it
tool "twice": Extra repeats the trait "read_only"
tool "shape": OutputSchema: it is not a JSON object`
	if _, err := toolcribtest.Definitions(); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestTheContextReachesItsHost(t *testing.T) {
	host := toolcribtest.NewHost()
	host.Call.Turn, host.Call.Metadata = 4, []byte(`{"user":"ada"}`)
	ctx := host.Context(t.Context())
	if got := toolcrib.CurrentCall(ctx); !reflect.DeepEqual(got, host.Call) {
		t.Errorf("got %+v", got)
	}
	if toolcrib.Emit(ctx, object{"type": "step"}) != nil || toolcrib.Emit(ctx, []int{1}) == nil {
		t.Error("Emit should take an object, and nothing else")
	}
	if got := fmt.Sprintf("%s", host.Events()); got != `[{"type":"step"}]` {
		t.Errorf("got %s", got)
	}
	toolcrib.Progress(ctx, 1, 2, "half")
	if got := host.Progress(); !slices.Equal(got, []toolcribtest.Progress{{Done: 1, Total: 2, Message: "half"}}) {
		t.Errorf("got %+v", got)
	}
}

func TestLogAttributesFollowTheMessage(t *testing.T) {
	host := toolcribtest.NewHost()
	logger := toolcrib.Logger(host.Context(t.Context()))
	logger.With("a", 1).WithGroup("g").Warn("careful", "b", "x y", slog.Group("h", "c", "\n"), slog.Attr{})
	logger.Debug("plain")
	logger.Log(t.Context(), slog.LevelError+4, "fatal", "err", errors.New("gone"))
	want := []toolcribtest.Log{
		{Level: slog.LevelWarn, Message: `careful a=1 g.b="x y" g.h.c="\n"`},
		{Level: slog.LevelDebug, Message: "plain"},
		{Level: slog.LevelError, Message: "fatal err=gone"},
	}
	if got := host.Logs(); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestWithNoHostLogsAreDroppedAndStateReturnsAnError(t *testing.T) {
	toolcrib.Logger(t.Context()).Info("dropped")
	if got := toolcrib.CurrentCall(t.Context()); string(got.Metadata) != "{}" {
		t.Errorf("got %+v", got)
	}
	if err := toolcrib.PluginState.Set(t.Context(), "k", 1); err == nil || !strings.Contains(err.Error(), "toolcribtest") {
		t.Errorf("got %v", err)
	}
}
