// The benchmark's tool, written with the SDK, in a plugin with the 49 other tools of filler.go.
package main

import (
	"context"
	"strings"

	"toolcrib"
)

type textArgs struct {
	Text string `json:"text"`
}

type count struct {
	Words int `json:"words"`
}

func wordCount(_ context.Context, args textArgs) (count, error) {
	return count{Words: len(strings.Fields(args.Text))}, nil
}

func init() {
	toolcrib.Register(toolcrib.Tool{Name: "word_count", Description: "Counts the words in a text."}, wordCount)
}

func main() {}
