// Package schema derives JSON Schemas from Go types, to match what encoding/json reads and writes.
package schema

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"
)

// schemer repeats toolcrib.Schemer, which this package cannot import without a cycle.
type schemer interface{ JSONSchema() json.RawMessage }

var (
	jsonMarshaler   = reflect.TypeFor[json.Marshaler]()
	jsonUnmarshaler = reflect.TypeFor[json.Unmarshaler]()
	textMarshaler   = reflect.TypeFor[encoding.TextMarshaler]()
	textUnmarshaler = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// Input returns the schema of a tool's arguments. If any are hidden, it also returns the schema
// that the model sees. It fails if t is not a JSON object, or has an unsupported type or invalid tag.
func Input(t reflect.Type) (full, modelSchema Object, err error) {
	t = indirect(t)
	g := generator{root: t}
	if full, err = g.document(); err != nil {
		return nil, nil, err
	}
	if typ, _ := Marshal(full.Get("type")); string(typ) != `"object"` {
		return nil, nil, fmt.Errorf("the arguments are a %s, not a struct or a map", t)
	}
	if g.sawHidden {
		if slices.Contains(g.recursive, t) {
			return nil, nil, fmt.Errorf("%s is recursive, and only a top-level argument can be hidden", t)
		}
		g = generator{root: t, dropHidden: true}
		modelSchema, err = g.document()
	}
	return full, modelSchema, err
}

// Output returns the schema of the JSON that values like example encode to. A [json.RawMessage]
// is the schema itself. It fails on an unsupported type, an invalid tag, or a raw schema that is not
// a JSON object.
func Output(example any) (Object, error) {
	if text, ok := example.(json.RawMessage); ok {
		return ParseObject(text)
	}
	g := generator{root: indirect(reflect.TypeOf(example)), forOutput: true}
	return g.document()
}

// generator builds one schema document.
type generator struct {
	root reflect.Type
	// forOutput is set if the schema describes encoded results, in which nil becomes null.
	forOutput             bool
	dropHidden, sawHidden bool
	// inProgress is the stack of the types being described.
	inProgress []reflect.Type
	// recursive lists the types that contain themselves, which go in $defs. All others are inlined,
	// because some model providers do not support $ref.
	recursive   []reflect.Type
	definitions Object
}

func (g *generator) document() (Object, error) {
	schema, err := g.describe(g.root)
	if err == nil && g.definitions != nil {
		schema.Set("$defs", g.definitions)
	}
	return schema, err
}

// describe returns the schema of t, or a $ref to it if t is recursive.
func (g *generator) describe(t reflect.Type) (Object, error) {
	t = indirect(t)
	if !slices.Contains(g.inProgress, t) && !slices.Contains(g.recursive, t) {
		g.inProgress = append(g.inProgress, t)
		schema, err := g.inline(t)
		g.inProgress = g.inProgress[:len(g.inProgress)-1]
		if err != nil || !slices.Contains(g.recursive, t) {
			return schema, err
		}
		g.definitions.Set(g.definitionName(t), schema)
		if len(g.inProgress) == 0 {
			// The root is always inlined. Its descendants refer to the copy in $defs.
			return slices.Clone(schema), nil
		}
	} else if t.Name() == "" {
		// A cycle always passes through a named type, which is the better one to refer to.
		return g.inline(t)
	} else if !slices.Contains(g.recursive, t) {
		g.recursive = append(g.recursive, t)
	}
	return Object{{"$ref", "#/$defs/" + g.definitionName(t)}}, nil
}

// definitionName returns a key for $defs that is unique and safe in a URI. The Go names of generic
// and local types may be neither.
func (g *generator) definitionName(t reflect.Type) string {
	name := []byte(t.Name())
	if i := slices.IndexFunc(name, func(c byte) bool { return c == '[' || c > 'z' }); i >= 0 {
		name = name[:i]
	}
	if i := slices.Index(g.recursive, t); i > 0 || len(name) == 0 {
		return string(name) + "-" + strconv.Itoa(i+1)
	}
	return string(name)
}

func (g *generator) inline(t reflect.Type) (Object, error) {
	if own, ok := reflect.New(t).Interface().(schemer); ok {
		schema, err := ParseObject(own.JSONSchema())
		if err != nil {
			return nil, fmt.Errorf("%s.JSONSchema: %w", t, err)
		}
		return schema, nil
	}
	asJSON, asText := jsonUnmarshaler, textUnmarshaler
	if g.forOutput {
		asJSON, asText = jsonMarshaler, textMarshaler
	}
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return Object{{"type", "string"}, {"format", "date-time"}}, nil
	case t == reflect.TypeFor[time.Duration]():
		return Object{{"type", "integer"}, {"description", "In nanoseconds."}}, nil
	case t == reflect.TypeFor[json.Number]():
		return Object{{"type", "number"}}, nil
	case implements(t, asJSON), kind == reflect.Interface && (g.forOutput || t.NumMethod() == 0):
		return Object{}, nil
	case implements(t, asText):
		return Object{{"type", "string"}}, nil
	case isBytes(t):
		return Object{{"type", "string"}, {"contentEncoding", "base64"}}, nil
	case scalarType(kind) != "":
		return scalar(t), nil
	case kind == reflect.Slice, kind == reflect.Array:
		return g.array(t)
	case kind == reflect.Map:
		return g.dictionary(t, asText)
	case kind == reflect.Struct:
		return g.structure(t)
	}
	return nil, fmt.Errorf("JSON cannot represent a %s", t)
}

func scalarType(kind reflect.Kind) string {
	switch {
	case kind == reflect.Bool:
		return "boolean"
	case kind >= reflect.Int && kind <= reflect.Uintptr:
		return "integer"
	case kind == reflect.Float32, kind == reflect.Float64:
		return "number"
	case kind == reflect.String:
		return "string"
	}
	return ""
}

func scalar(t reflect.Type) Object {
	schema := Object{{"type", scalarType(t.Kind())}}
	// The wider types' bounds would only cost a model tokens.
	switch t.Kind() {
	case reflect.Int8, reflect.Int16:
		schema.Set("minimum", -1<<(t.Bits()-1))
		schema.Set("maximum", 1<<(t.Bits()-1)-1)
	case reflect.Uint8, reflect.Uint16:
		schema.Set("minimum", 0)
		schema.Set("maximum", 1<<t.Bits()-1)
	case reflect.Uint, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		schema.Set("minimum", 0)
	}
	return schema
}

func (g *generator) array(t reflect.Type) (Object, error) {
	items, err := g.element(t.Elem())
	schema := Object{{"type", "array"}, {"items", &items}}
	if t.Kind() == reflect.Array {
		schema.Set("minItems", t.Len())
		schema.Set("maxItems", t.Len())
	}
	return schema, err
}

func (g *generator) dictionary(t, asText reflect.Type) (Object, error) {
	values, err := g.element(t.Elem())
	schema := Object{{"type", "object"}, {"additionalProperties", values}}
	switch key := t.Key(); {
	case key.Kind() == reflect.String, implements(key, asText):
	case scalarType(key.Kind()) == "integer":
		schema.Set("propertyNames", Object{{"pattern", "^-?[0-9]+$"}})
	default:
		return nil, fmt.Errorf("JSON cannot represent a %s", t)
	}
	return schema, err
}

func (g *generator) element(t reflect.Type) (Object, error) {
	schema, err := g.describe(t)
	if g.nullable(t) {
		schema = orNull(schema)
	}
	return schema, err
}

func (g *generator) structure(t reflect.Type) (Object, error) {
	properties, required := Object{}, []string(nil)
	for _, f := range fields(t) {
		schema, hidden, err := g.property(f)
		if err != nil {
			return nil, fmt.Errorf("field %s of %s: %w", f.goName, f.owner, err)
		}
		if hidden && g.dropHidden {
			continue
		}
		properties.Set(f.name, schema)
		_, hasDefault := f.tag.Lookup("default")
		if !f.omittable && (g.forOutput || !hasDefault && f.typ.Kind() != reflect.Pointer) {
			required = append(required, f.name)
		}
	}
	schema := Object{{"type", "object"}, {"properties", properties}}
	if required != nil {
		schema.Set("required", required)
	}
	// The decoder ignores case, so without this "ROOT" could set a field that is hidden as "root".
	schema.Set("additionalProperties", false)
	return schema, nil
}

func (g *generator) property(f field) (schema Object, hidden bool, err error) {
	if f.quoted {
		schema = Object{{"type", "string"}}
	} else if schema, err = g.describe(f.typ); err != nil {
		return nil, false, err
	}
	if err := annotate(&schema, f); err != nil {
		return nil, false, err
	}
	// An optional argument is omitted instead of null, which keeps its schema simple. Only outputs allow null.
	if g.forOutput && !f.omittable && g.nullable(f.typ) {
		schema = orNull(schema)
	}
	if tag, ok := f.tag.Lookup("hidden"); ok && !g.forOutput {
		flag, err := parseFlag(tag)
		if hidden = flag == true; hidden && len(g.inProgress) > 1 {
			err = errors.New("only a top-level argument can be hidden")
		}
		if err != nil {
			return nil, false, tagError("hidden", tag, err)
		}
		g.sawHidden = g.sawHidden || hidden
	}
	return schema, hidden, nil
}

func (g *generator) nullable(t reflect.Type) bool {
	kind := t.Kind()
	return kind == reflect.Pointer || g.forOutput && (kind == reflect.Slice || kind == reflect.Map)
}

func orNull(schema Object) Object {
	if len(schema) == 0 {
		return schema
	}
	return Object{{"anyOf", []Object{schema, {{"type", "null"}}}}}
}

func implements(t, iface reflect.Type) bool {
	return reflect.PointerTo(t).Implements(iface)
}

// isBytes reports whether encoding/json writes t as base64.
func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 &&
		!implements(t.Elem(), jsonMarshaler) && !implements(t.Elem(), textMarshaler)
}
