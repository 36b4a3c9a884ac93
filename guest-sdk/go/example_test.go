package toolcrib_test

import (
	"context"
	"fmt"
	"strings"

	"toolcrib"
	"toolcrib/toolcribtest"
)

func ExampleRegister() {
	type repeatArgs struct {
		Word  string `json:"word" description:"The word to repeat."`
		Times int    `json:"times" default:"2" minimum:"1"`
	}
	toolcrib.Register(toolcrib.Tool{Name: "repeat", Description: "Repeats a word."},
		func(_ context.Context, args repeatArgs) (string, error) {
			return strings.Repeat(args.Word, args.Times), nil
		})

	output, err := toolcribtest.NewHost().Run(context.Background(), "repeat", `{"word": "ho"}`)
	fmt.Println(output.Message, err)
	// Output: hoho <nil>
}

func ExampleState() {
	count := func(ctx context.Context) (int, error) {
		var n int
		if _, err := toolcrib.PluginState.Get(ctx, "count", &n); err != nil {
			return 0, err
		}
		return n + 1, toolcrib.PluginState.Set(ctx, "count", n+1)
	}

	ctx := toolcribtest.NewHost().Context(context.Background())
	fmt.Println(count(ctx))
	fmt.Println(count(ctx))
	// Output:
	// 1 <nil>
	// 2 <nil>
}
