package main

import (
	"context"

	"toolcrib"
)

type greetArgs struct {
	Name string `json:"name" description:"Who to greet."`
}

func greet(ctx context.Context, args greetArgs) (string, error) {
	return "Hello, " + args.Name + "!", nil
}

func init() {
	toolcrib.Register(toolcrib.Tool{
		Name:        "greet",
		Description: "Greets a person by name.",
		ReadOnly:    true,
		Idempotent:  true,
	}, greet)
}

// Go requires a main function, but a plugin's never runs.
func main() {}
