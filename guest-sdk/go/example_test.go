package toolcrib_test

import (
	"context"
	"errors"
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

func ExampleOutput() {
	toolcrib.Register(toolcrib.Tool{Name: "export", Description: "Exports the scores as CSV."},
		func(context.Context, struct{}) (toolcrib.Output, error) {
			file := toolcrib.Attachment{MIMEType: "text/csv", Name: "scores.csv", Bytes: []byte("Ada,3\n")}
			return toolcrib.Output{
				Message:     "Exported.",
				Data:        map[string]int{"rows": 1},
				Attachments: []toolcrib.Attachment{file},
			}, nil
		})

	output, _ := toolcribtest.NewHost().Run(context.Background(), "export", `{}`)
	fmt.Printf("%s %s %s\n", output.Message, output.Data, output.Attachments[0].Name)
	// Output: Exported. {"rows":1} scores.csv
}

func ExampleError() {
	toolcrib.Register(toolcrib.Tool{Name: "book", Description: "Books a seat."},
		func(context.Context, struct{}) (string, error) {
			return "", &toolcrib.Error{Message: "sold out", Data: map[string]string{"next": "18:30"}}
		})

	_, err := toolcribtest.NewHost().Run(context.Background(), "book", `{}`)
	var failure *toolcrib.Error
	if errors.As(err, &failure) {
		fmt.Printf("%s %s\n", failure.Message, failure.Data)
	}
	// Output: sold out {"next":"18:30"}
}

func ExampleTool() {
	toolcrib.Register(toolcrib.Tool{
		Name:        "forecast",
		Description: "Gives tomorrow's weather.",
		ReadOnly:    true,
		Needs:       toolcrib.Needs{Hosts: []string{"api.example.com"}},
	}, func(context.Context, struct{}) (string, error) { return "Sunny.", nil })

	definitions, _ := toolcribtest.Definitions()
	fmt.Printf("%s\n", definitions[len(definitions)-1].Metadata)
	// Output: {"read_only":true,"needs":{"hosts":["api.example.com"]}}
}

func ExampleCurrentCall() {
	host := toolcribtest.NewHost()
	host.Call.Session = "chat-1"

	ctx := host.Context(context.Background())
	fmt.Println(toolcrib.CurrentCall(ctx).Session)
	// Output: chat-1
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
