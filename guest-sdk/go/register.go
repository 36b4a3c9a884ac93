package toolcrib

import (
	"context"
	"encoding/json"
	"reflect"

	_ "toolcrib/internal/abi" // Exports the registered tools.
	"toolcrib/internal/registry"
	"toolcrib/internal/schema"
)

// Register makes fn one of this plugin's tools. Call it from init.
//
// In is a struct of the arguments, or struct{} for none; the package's documentation lists its
// tags. What fn returns decides what the model reads:
//
//   - a string, or anything else that encodes to a JSON string, is the message
//   - an [Output] or a pointer to one is used unchanged
//   - struct{} and nil are an empty result
//   - any other value is the data, as JSON
//   - an error fails the call with its text, and an [*Error] can add data and more
//
// A panic ends the call as a trap. A mistake in tool or in the tags stops the plugin from loading,
// so "toolcrib build" reports it, as does toolcribtest.Definitions.
func Register[In, Out any](tool Tool, fn func(context.Context, In) (Out, error)) {
	registry.Plugin = append(registry.Plugin, &registered{tool, function[In, Out](fn)})
}

// callable erases a function's type parameters, so that only these two methods are compiled once per tool.
type callable interface {
	newArguments() any
	call(ctx context.Context, arguments any) (any, error)
}

type function[In, Out any] func(context.Context, In) (Out, error)

func (function[In, Out]) newArguments() any { return new(In) }

func (f function[In, Out]) call(ctx context.Context, arguments any) (any, error) {
	return f(ctx, *arguments.(*In))
}

// registered implements [registry.Tool].
type registered struct {
	tool Tool
	fn   callable
}

func (r *registered) Name() string { return r.tool.Name }

func (r *registered) Define() (registry.Definition, error) {
	return r.tool.define(reflect.TypeOf(r.fn.newArguments()).Elem())
}

func (r *registered) Run(ctx context.Context, text []byte) registry.Result {
	arguments := r.fn.newArguments()
	if err := json.Unmarshal(schema.WithDefaults(reflect.TypeOf(arguments).Elem(), text), arguments); err != nil {
		return registry.Failure("invalid arguments: " + err.Error())
	}
	result, err := resultOf(r.fn.call(ctx, arguments))
	if err != nil {
		return registry.Failure("cannot encode the result: " + err.Error())
	}
	return result
}
