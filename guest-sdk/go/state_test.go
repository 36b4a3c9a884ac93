package toolcrib_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"toolcrib"
	"toolcrib/toolcribtest"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestStateStoresListsAndDeletesValues(t *testing.T) {
	ctx, state := toolcribtest.NewHost().Context(t.Context()), toolcrib.PluginState
	must(t, state.Set(ctx, "a2", 2), state.SetBytes(ctx, "a1", nil), state.Set(ctx, "a3", 3), state.Set(ctx, "b", 4))
	must(t, state.Delete(ctx, "a3"))
	if keys, err := state.Keys(ctx, "a"); !slices.Equal(keys, []string{"a1", "a2"}) {
		t.Errorf("got %v, %v", keys, err)
	}
	if _, found, err := state.GetBytes(ctx, "a1"); !found {
		t.Errorf("an empty value was not found: %v", err)
	}
	n := 9
	if found, err := state.Get(ctx, "a3", &n); found || err != nil || n != 9 {
		t.Errorf("a deleted value gave %v, %v, %v", n, found, err)
	}
	if found, err := state.Get(ctx, "a2", &n); !found || err != nil || n != 2 {
		t.Errorf("got %v, %v, %v", n, found, err)
	}
	if _, err := state.Get(ctx, "a2", new(string)); err == nil {
		t.Error("a number was read as a string")
	}
}

func TestSessionStateBelongsToOneSession(t *testing.T) {
	host := toolcribtest.NewHost()
	ctx := host.Context(t.Context())
	must(t, toolcrib.SessionState.Set(ctx, "mine", 1), toolcrib.PluginState.Set(ctx, "ours", 1))
	host.Call.Session = "another"
	mine, _ := toolcrib.SessionState.Keys(ctx, "")
	ours, _ := toolcrib.PluginState.Keys(ctx, "")
	if len(mine) != 0 || !slices.Equal(ours, []string{"ours"}) {
		t.Errorf("got %v and %v", mine, ours)
	}
	host.Call.Session = ""
	if toolcrib.SessionState.Set(ctx, "mine", 1) == nil {
		t.Error("a call with no session wrote to one")
	}
}

func TestAFailedCallLeavesTheStateAsItWas(t *testing.T) {
	emptyPlugin(t)
	toolcrib.Register(plainTool, func(ctx context.Context, args struct{ Key string }) ([]string, error) {
		must(t, toolcrib.PluginState.Set(ctx, args.Key, true))
		if args.Key == "bad" {
			return nil, errors.New("failed after writing")
		}
		return toolcrib.PluginState.Keys(ctx, "")
	})
	host := toolcribtest.NewHost()
	for _, key := range []string{"a", "bad", "c"} {
		if _, err := host.Run(t.Context(), "t", `{"Key": "`+key+`"}`); (err != nil) != (key == "bad") {
			t.Errorf("%s: got %v", key, err)
		}
	}
	if keys, err := toolcrib.PluginState.Keys(host.Context(t.Context()), ""); !slices.Equal(keys, []string{"a", "c"}) {
		t.Errorf("got %v, %v", keys, err)
	}
}
