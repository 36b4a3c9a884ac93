package tools_test

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"toolcrib"
	"toolcrib/toolcribtest"
	"toolcrib/tools"
)

type object = map[string]any

func init() {
	forward := func(ctx context.Context, _ struct{}) (toolcrib.Output, error) { return tools.Call(ctx, "inner", nil) }
	toolcrib.Register(toolcrib.Tool{Name: "outer", Description: "Calls inner.", Needs: toolcrib.Needs{Calls: []string{"inner"}}}, forward)
}

// hostWith returns a host with the tool "inner", which always gives this result.
func hostWith(output toolcrib.Output, err error) *toolcribtest.Host {
	host := toolcribtest.NewHost()
	host.AddTool(tools.Definition{Name: "inner"}, func(context.Context, json.RawMessage) (toolcrib.Output, error) {
		return output, err
	})
	return host
}

func failure(t *testing.T, ctx context.Context, name string, arguments any) tools.Error {
	t.Helper()
	_, err := tools.Call(ctx, name, arguments)
	var failed *tools.Error
	if !errors.As(err, &failed) {
		t.Fatalf("the error is %v", err)
	}
	return *failed
}

func TestArgumentsArriveAsAnObjectAndDataComesBackAsJSON(t *testing.T) {
	host := toolcribtest.NewHost()
	host.AddTool(tools.Definition{Name: "mirror"}, func(_ context.Context, arguments json.RawMessage) (toolcrib.Output, error) {
		return toolcrib.Output{Data: []string{string(arguments)}}, nil
	})
	for _, c := range []struct {
		arguments any
		want      string
	}{{nil, `{}`}, {object(nil), `{}`}, {object{"a": 1}, `{"a":1}`}, {json.RawMessage(` {"b": 2}`), `{"b":2}`}} {
		output, err := tools.Call(host.Context(t.Context()), "mirror", c.arguments)
		if _, isJSON := output.Data.(json.RawMessage); err != nil || !isJSON {
			t.Fatalf("got %#v, %v", output.Data, err)
		}
		var got []string
		if err := output.DecodeData(&got); err != nil || !slices.Equal(got, []string{c.want}) {
			t.Errorf("got %q, %v; want %s", got, err, c.want)
		}
	}
}

func TestDecodeDataReadsAGoValueAndReportsMissingOrMismatchedData(t *testing.T) {
	var got struct{ Words int }
	if err := (toolcrib.Output{Data: object{"words": 2}}).DecodeData(&got); err != nil || got.Words != 2 {
		t.Errorf("got %v, %v", got, err)
	}
	for want, data := range map[string]any{"has no data": nil, "cannot decode": json.RawMessage("[]")} {
		if err := (toolcrib.Output{Data: data}).DecodeData(&got); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFailureHasItsKindAndDataAndNamesTheTool(t *testing.T) {
	data := json.RawMessage(`{"code":7}`)
	for returned, want := range map[error]tools.Error{
		errors.New("no"): {Kind: "tool-error", Message: "inner: no"},
		&toolcrib.Error{Message: "no", Data: object{"code": 7}}:  {Kind: "tool-error", Message: "inner: no", Data: data},
		&tools.Error{Kind: "busy", Message: "later", Data: data}: {Kind: "busy", Message: "inner: later", Data: data},
	} {
		got := failure(t, hostWith(toolcrib.Output{}, returned).Context(t.Context()), "inner", nil)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestRefusalsHaveTheRealHostsKinds(t *testing.T) {
	granted := hostWith(toolcrib.Output{}, nil).Context(t.Context())
	got := []string{
		failure(t, t.Context(), "inner", nil).Kind,
		failure(t, toolcribtest.NewHost().Context(t.Context()), "inner", nil).Kind,
		failure(t, granted, "other", nil).Kind,
		failure(t, granted, "inner", "text").Kind,
		failure(t, granted, "inner", object{"a": func() {}}).Kind,
	}
	if want := []string{"not-allowed", "not-allowed", "unknown-tool", "invalid-arguments", "invalid-arguments"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnUncaughtFailureFailsTheOuterToolWithItsMessage(t *testing.T) {
	_, err := hostWith(toolcrib.Output{}, errors.New("no")).Run(t.Context(), "outer", `{}`)
	if !reflect.DeepEqual(err, &toolcrib.Error{Message: "inner: no"}) {
		t.Errorf("got %#v", err)
	}
}

func TestAHostWithFakeToolsStaysOutOfTheSandbox(t *testing.T) {
	t.Setenv("TOOLCRIB_TEST_HOST", "not an address/token")
	output, err := hostWith(toolcrib.Output{Message: "fake"}, nil).Run(t.Context(), "outer", `{}`)
	if err != nil || output.Message != "fake" {
		t.Errorf("got %+v, %v", output, err)
	}
}

func TestAnEndedContextGivesItsCauseAndStartsNoCall(t *testing.T) {
	host, cause, runs := toolcribtest.NewHost(), errors.New("enough"), 0
	ctx, cancel := context.WithCancelCause(host.Context(t.Context()))
	defer cancel(nil)
	host.AddTool(tools.Definition{Name: "inner"}, func(context.Context, json.RawMessage) (toolcrib.Output, error) {
		runs++
		cancel(cause)
		return toolcrib.Output{}, nil
	})
	for range 2 {
		if _, err := tools.Call(ctx, "inner", nil); err != cause || runs != 1 {
			t.Errorf("got %v after %d runs", err, runs)
		}
	}
}

func TestFakeToolsAreListedSearchedAndDescribed(t *testing.T) {
	host := toolcribtest.NewHost()
	ctx := host.Context(t.Context())
	host.AddTool(tools.Definition{Name: "word_count", Description: "Counts the words in a text."}, nil)
	host.AddTool(tools.Definition{Name: "shout", Description: "Makes text loud."}, nil)
	got := [][]string{
		tools.Names(ctx),
		tools.Search(ctx, "Count text", 5),
		tools.Search(ctx, "Count text", 1),
		tools.Search(ctx, "Count text", -1),
		tools.Search(ctx, "weather", 5),
	}
	if want := [][]string{{"shout", "word_count"}, {"word_count", "shout"}, {"word_count"}, {}, {}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	want := tools.Definition{Name: "shout", Description: "Makes text loud.", Schema: []byte(`{"type":"object"}`), Traits: []byte(`{}`)}
	if got, found := tools.Describe(ctx, "shout"); !found || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if _, found := tools.Describe(ctx, "whisper"); found {
		t.Error("found a tool that was not added")
	}
}

func TestNeedsAsksForCalls(t *testing.T) {
	definitions, err := toolcribtest.Definitions()
	if err != nil || !strings.Contains(string(definitions[0].Metadata), `"needs":{"calls":["inner"]}`) {
		t.Errorf("got %s, %v", definitions, err)
	}
}
