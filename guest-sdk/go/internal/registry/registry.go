// Package registry stores a plugin's tools. Its types mirror those of the WIT's toolset interface.
package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// Tool is one registered function.
type Tool interface {
	Name() string
	// Define builds the schema and the traits. A tool call never runs it.
	Define() (Definition, error)
	Run(ctx context.Context, arguments []byte) Result
}

// Definition describes a tool. Schema and Metadata are JSON objects.
type Definition struct{ Name, Description, Schema, Metadata string }

// Result is the outcome of a call. Data and Metadata are JSON, or empty.
type Result struct {
	Failed      bool
	Message     *string
	Data        string
	Attachments []Attachment
	Metadata    string
}

// Attachment goes with a result. Metadata is a JSON object, or empty.
type Attachment struct {
	MIMEType      string
	Bytes         []byte
	URI, Metadata string
}

// ResultMetadata is the JSON object in a Result's Metadata.
type ResultMetadata struct {
	Status      string          `json:"status,omitzero"`
	Instruction string          `json:"instruction,omitzero"`
	ClientEvent json.RawMessage `json:"client_event,omitzero"`
	AudioURL    string          `json:"audio_url,omitzero"`
}

// AttachmentMetadata is the JSON object in an Attachment's Metadata.
type AttachmentMetadata struct {
	Name string `json:"name"`
}

// Failure returns a failed result that contains only a message.
func Failure(message string) Result {
	return Result{Failed: true, Message: &message}
}

// Tools lists tools in the order of registration. Every call starts a new instance and looks up
// one name, so a map would cost more to fill than it saves.
type Tools []Tool

// Plugin contains this program's tools.
var Plugin Tools

// Definitions describes every tool, or reports every mistake in them.
func (tools Tools) Definitions() ([]Definition, error) {
	if len(tools) == 0 {
		return nil, errors.New("no tool is registered: call toolcrib.Register from init, since a plugin's main never runs")
	}
	var definitions []Definition
	var mistakes []error
	seen := map[string]bool{}
	for _, tool := range tools {
		definition, err := tool.Define()
		if seen[tool.Name()] {
			err = errors.New("the name is registered twice")
		}
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("tool %q: %w", tool.Name(), err))
		}
		seen[tool.Name()] = true
		definitions = append(definitions, definition)
	}
	if mistakes != nil {
		return nil, errors.Join(mistakes...)
	}
	return definitions, nil
}

// Execute runs the named tool. An unknown name gives a failed result.
func (tools Tools) Execute(ctx context.Context, name string, arguments []byte) Result {
	for _, tool := range tools {
		if tool.Name() == name {
			return tool.Run(ctx, arguments)
		}
	}
	return Failure(fmt.Sprintf("this plugin has no tool named %q", name))
}
