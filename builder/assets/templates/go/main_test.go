package main

import (
	"testing"

	"toolcrib/toolcribtest"
)

func TestGreetsByName(t *testing.T) {
	output, err := toolcribtest.NewHost().Run(t.Context(), "greet", `{"name": "Ada"}`)
	if err != nil || output.Message != "Hello, Ada!" {
		t.Errorf("got %q, %v", output.Message, err)
	}
}

func TestToolsAreWellDefined(t *testing.T) {
	if _, err := toolcribtest.Definitions(); err != nil {
		t.Error(err)
	}
}
