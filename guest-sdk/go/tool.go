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
	// Name is what a model calls.
	Name string `json:"-"`
	// Description tells a model what the tool does and when to use it.
	Description string `json:"-"`

	// ReadOnly says that the tool changes nothing.
	ReadOnly bool `json:"read_only,omitzero"`
	// Idempotent says that repeating a call has no further effect. The host may cache the results
	// of a tool that is also ReadOnly.
	Idempotent bool `json:"idempotent,omitzero"`
	// Destructive says whether the tool may destroy something. If it is nil, clients assume so of
	// any tool that is not ReadOnly.
	Destructive *bool `json:"destructive,omitzero"`
	// NoCache keeps results out of the cache.
	NoCache bool `json:"no_cache,omitzero"`
	// CacheKeyArgs names the arguments that tell cached results apart. If it is nil, all do.
	CacheKeyArgs []string `json:"cache_key_args,omitzero"`

	// Capabilities are categories by which listings include or exclude the tool.
	Capabilities []string `json:"capabilities,omitzero"`
	// IsCore keeps the tool on offer when a search narrows the list.
	IsCore bool `json:"is_core,omitzero"`
	// Deprecated marks the tool in listings, and has its use logged.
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

	// SequentialOnly keeps the tool from running beside itself or another call of its batch.
	SequentialOnly bool `json:"sequential_only,omitzero"`
	// DependsOn names tools that run first when they are in the same batch.
	DependsOn []string `json:"depends_on,omitzero"`

	// SkipContextChunk is handed to the embedding program with each result.
	SkipContextChunk bool `json:"skip_context_chunk,omitzero"`
	// PersistContext is handed to the embedding program with each result.
	PersistContext bool `json:"persist_context,omitzero"`

	// Needs tells the operator what to grant. It grants nothing.
	Needs Needs `json:"needs,omitzero"`
	// OutputSchema has the host check each result's data. It is any value of the data's type, such
	// as Forecast{}, or a [json.RawMessage] that holds a schema.
	OutputSchema any `json:"-"`
	// Extra holds traits of your own for the embedding program. They encode as JSON.
	Extra map[string]any `json:"-"`

	_ struct{} // Forces keyed literals, so that fields can be added.
}

// Needs is the access that a tool asks for.
type Needs struct {
	Hosts   []string `json:"hosts,omitzero"`
	Dirs    []Dir    `json:"dirs,omitzero"`
	Secrets []Secret `json:"secrets,omitzero"`

	_ struct{}
}

// Dir is a directory that a tool asks for.
type Dir struct {
	// Guest is the path at which the tool expects it.
	Guest string `json:"guest"`
	Write bool   `json:"write"`

	_ struct{}
}

// Secret is a credential that a tool asks the host to add to its requests. The tool never sees it.
type Secret struct {
	// FromEnv names the host's environment variable that holds it.
	FromEnv string `json:"from_env"`
	// Host is where it may be sent, and Header the header that carries it.
	Host   string `json:"host"`
	Header string `json:"header,omitzero"`

	_ struct{}
}

// A Schemer is a type that gives its own JSON Schema, in place of a derived one. JSONSchema is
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
	full, offered, err := schema.Input(arguments)
	if err != nil {
		return registry.Definition{}, err
	}
	traits, err := t.traits(offered)
	if err != nil {
		return registry.Definition{}, err
	}
	text, err := encode(full)
	return registry.Definition{Name: t.Name, Description: t.Description, Schema: text, Metadata: traits}, err
}

func (t *Tool) traits(offered schema.Object) (string, error) {
	declared, err := schema.Marshal(t)
	if err != nil {
		return "", err
	}
	traits, err := schema.ParseObject(declared)
	if err != nil {
		return "", err
	}
	if offered != nil {
		traits.Set("model_schema", offered)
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
