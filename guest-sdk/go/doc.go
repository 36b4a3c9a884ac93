// Package toolcrib makes plain Go functions into sandboxed tools for AI agents.
//
// A plugin is a main package that calls [Register] from init. Its main function never runs.
//
//	type greeting struct {
//		Name string `json:"name" description:"Who to greet."`
//	}
//
//	func greet(ctx context.Context, in greeting) (string, error) {
//		return "Hello, " + in.Name + "!", nil
//	}
//
//	func init() {
//		toolcrib.Register(toolcrib.Tool{Name: "greet", Description: "Greets a person."}, greet)
//	}
//
//	func main() {}
//
// "toolcrib build" compiles it. Every call runs in a new instance, so package variables start
// afresh and init runs each time: keep it cheap, and store persistent values in a [State].
// A plugin has no sockets, but net/http's clients work, through the host. Package
// [toolcrib/tools] calls other tools, and [toolcrib/toolcribtest] provides a fake host for "go test".
//
// # Arguments
//
// The schema follows what [encoding/json] reads, embedded structs included. A field is required
// unless it is a pointer, has a default, or is marked omitempty or omitzero. These tags add to it:
//
//	description:"Who to greet."  describes the argument to the model
//	default:"3"                  the value when the argument is absent or null
//	enum:"metres,feet"           the values allowed
//	hidden:"true"                the host supplies it, and the model neither sees nor sets it
//
// A value in default or enum is unquoted text for a string, and JSON for anything else. The tags
// minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf, minLength, maxLength, pattern,
// format, minItems, maxItems and uniqueItems mean what they mean in JSON Schema. On a slice, enum
// and the tags for numbers and strings apply to its items. A [Schemer] provides its own schema.
package toolcrib
