package toolcrib

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"toolcrib/internal/registry"
	"toolcrib/internal/schema"
)

// Tool names and describes a tool. The fields after Description are its traits. All of those are
// optional, and the host's configuration may override them.
type Tool struct {
	// Name is the name by which a model calls the tool.
	Name string `json:"-"`
	// Description tells a model what the tool does and when to use it.
	Description string `json:"-"`

	// ReadOnly declares that the tool changes nothing.
	ReadOnly bool `json:"read_only,omitzero"`
	// Idempotent declares that repeating a call has no further effect. The host may cache the
	// results of a tool that is also ReadOnly.
	Idempotent bool `json:"idempotent,omitzero"`
	// Destructive declares whether the tool may destroy something. If it is nil, clients assume that
	// any tool that is not ReadOnly may.
	Destructive *bool `json:"destructive,omitzero"`
	// NoCache keeps results out of the cache.
	NoCache bool `json:"no_cache,omitzero"`
	// CacheKeyArgs names the arguments that form the cache key. If it is nil, all arguments do.
	CacheKeyArgs []string `json:"cache_key_args,omitzero"`

	// Capabilities are categories by which listings include or exclude the tool.
	Capabilities []string `json:"capabilities,omitzero"`
	// IsCore keeps the tool listed when a search narrows the list.
	IsCore bool `json:"is_core,omitzero"`
	// Deprecated marks the tool in listings, and makes the host log each use.
	Deprecated bool `json:"deprecated,omitzero"`
	// Disabled hides the tool and refuses calls to it.
	Disabled bool `json:"disabled,omitzero"`

	// PromptInstruction goes into the system prompt.
	PromptInstruction string `json:"prompt_instruction,omitzero"`
	// RoutingHint says when to choose the tool. It goes into the system prompt and counts in search.
	RoutingHint string `json:"routing_hint,omitzero"`
	// AntiPatterns are uses that the system prompt warns against.
	AntiPatterns []string `json:"anti_patterns,omitzero"`
	// ParallelWith names tools that the system prompt suggests calling together with this one.
	ParallelWith []string `json:"parallel_with,omitzero"`

	// SequentialOnly stops a call from running concurrently with another call of this tool, or with
	// any other call in its batch.
	SequentialOnly bool `json:"sequential_only,omitzero"`
	// DependsOn names tools that run first when they are in the same batch.
	DependsOn []string `json:"depends_on,omitzero"`

	// SkipContextChunk is a flag for the embedding program, which receives it with each result.
	SkipContextChunk bool `json:"skip_context_chunk,omitzero"`
	// PersistContext is a flag for the embedding program, which receives it with each result.
	PersistContext bool `json:"persist_context,omitzero"`

	// Needs tells the operator what to grant. It grants nothing.
	Needs Needs `json:"needs,omitzero"`
	// OutputSchema makes the host validate each result's data. Set it to any value of the data's type,
	// such as Forecast{}, or to a [json.RawMessage] that contains a schema.
	OutputSchema any `json:"-"`
	// Extra contains custom traits for the embedding program. The values are encoded as JSON.
	Extra map[string]any `json:"-"`

	_ struct{} // Forces keyed literals, so that fields can be added.
}

// Needs is the access that a tool asks for.
type Needs struct {
	Hosts   []string `json:"hosts,omitzero"`
	Dirs    []Dir    `json:"dirs,omitzero"`
	Secrets []Secret `json:"secrets,omitzero"`
	// Env names the environment variables that the tool reads.
	Env []string `json:"env,omitzero"`
	// Calls names the other tools that it calls, as in "word_count" or "plugin:text".
	Calls []string `json:"calls,omitzero"`
	// Limits has the limits that the tool needs raised.
	Limits Limits `json:"limits,omitzero"`

	_ struct{}
}

// Limits are the resources that one call asks for, written as in the host's configuration.
type Limits struct {
	// Fuel is roughly a number of instructions.
	Fuel uint64 `json:"fuel,omitzero"`
	// Timeout is a duration, such as "2min".
	Timeout string `json:"timeout,omitzero"`
	// Memory is a size, such as "1GiB".
	Memory string `json:"memory,omitzero"`
	// Arguments is the size of the arguments, such as "32MiB".
	Arguments string `json:"arguments,omitzero"`
	// Output is the size of the result.
	Output string `json:"output,omitzero"`
	// State is the size of all that the plugin stores.
	State string `json:"state,omitzero"`

	_ struct{}
}

// Dir is a directory that a tool asks for.
type Dir struct {
	// Guest is the path at which the tool expects it.
	Guest string `json:"guest"`
	// Write asks for write access as well as read access.
	Write bool `json:"write"`

	_ struct{}
}

// Secret is a credential that a tool asks the host to add to its requests. The tool never sees it.
type Secret struct {
	// FromEnv names the host's environment variable that contains it.
	FromEnv string `json:"from_env"`
	// Host is the server that it may be sent to.
	Host string `json:"host"`
	// Header is the HTTP header that carries it.
	Header string `json:"header,omitzero"`

	_ struct{}
}

// A Schemer is a type that provides its own JSON Schema instead of a derived one. JSONSchema is
// called on the zero value, and returns a JSON object. A field's tags are added to that.
type Schemer interface {
	JSONSchema() json.RawMessage
}

func (t *Tool) define(arguments reflect.Type) (registry.Definition, error) {
	if t.Name == "" {
		return registry.Definition{}, errors.New("it has no Name")
	}
	if strings.TrimSpace(t.Description) == "" {
		return registry.Definition{}, errors.New("it has no Description: tell a model when to use it")
	}
	full, modelSchema, err := schema.Input(arguments)
	if err != nil {
		return registry.Definition{}, err
	}
	traits, err := t.traits(modelSchema)
	if err != nil {
		return registry.Definition{}, err
	}
	text, err := encode(full)
	return registry.Definition{Name: t.Name, Description: t.Description, Schema: text, Metadata: traits}, err
}

// traits returns the definition's metadata as JSON. modelSchema is nil if no argument is hidden.
func (t *Tool) traits(modelSchema schema.Object) (string, error) {
	declared, err := schema.Marshal(t)
	if err != nil {
		return "", err
	}
	traits, err := schema.ParseObject(declared)
	if err != nil {
		return "", err
	}
	if modelSchema != nil {
		traits.Set("model_schema", modelSchema)
	}
	if t.OutputSchema != nil {
		output, err := schema.Output(t.OutputSchema)
		if err != nil {
			return "", fmt.Errorf("OutputSchema: %w", err)
		}
		traits.Set("output_schema", output)
	}
	for _, key := range slices.Sorted(maps.Keys(t.Extra)) {
		if traits.Get(key) != nil {
			return "", fmt.Errorf("Extra repeats the trait %q", key)
		}
		value, err := schema.Marshal(t.Extra[key])
		if err != nil {
			return "", fmt.Errorf("Extra[%q]: %w", key, err)
		}
		traits.Set(key, json.RawMessage(value))
	}
	return encode(traits)
}
