package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// keyword is a struct tag that becomes the JSON Schema keyword of the same name.
type keyword struct {
	name string
	// types lists the JSON types that it applies to. On any other type it would silently have no effect.
	types []string
	parse func(tag string) (any, error)
}

func keywords() []keyword {
	numbers, text, array := []string{"integer", "number"}, []string{"string"}, []string{"array"}
	return []keyword{
		{"minimum", numbers, parseNumber},
		{"maximum", numbers, parseNumber},
		{"exclusiveMinimum", numbers, parseNumber},
		{"exclusiveMaximum", numbers, parseNumber},
		{"multipleOf", numbers, parseNumber},
		{"minLength", text, parseCount},
		{"maxLength", text, parseCount},
		{"pattern", text, parseText},
		{"format", text, parseText},
		{"minItems", array, parseCount},
		{"maxItems", array, parseCount},
		{"uniqueItems", array, parseFlag},
	}
}

func parseText(tag string) (any, error) { return tag, nil }

func parseNumber(tag string) (any, error) {
	if _, err := strconv.ParseFloat(tag, 64); err != nil || !json.Valid([]byte(tag)) {
		return nil, errors.New("it is not a number")
	}
	return json.Number(tag), nil
}

func parseCount(tag string) (any, error) {
	count, err := strconv.ParseUint(tag, 10, 63)
	if err != nil {
		return nil, errors.New("it is not a non-negative integer")
	}
	return count, nil
}

func parseFlag(tag string) (any, error) {
	if tag != "true" && tag != "false" {
		return nil, errors.New(`it is neither "true" nor "false"`)
	}
	return tag == "true", nil
}

// annotate adds what the field's tags say to its schema.
func annotate(schema *Object, f field) error {
	if !wellFormed(f.tag) {
		return errors.New(`its tag is not a list of key:"value" pairs on one line, with each backslash doubled`)
	}
	if tag, ok := f.tag.Lookup("description"); ok {
		schema.Set("description", tag)
	}
	for _, k := range keywords() {
		tag, ok := f.tag.Lookup(k.name)
		if !ok {
			continue
		}
		value, err := k.parse(tag)
		if err != nil {
			return tagError(k.name, tag, err)
		}
		target, _ := tagTarget(schema, f.typ, k.types[0] != "array")
		if typ, known := target.Get("type").(string); known && !slices.Contains(k.types, typ) {
			return tagError(k.name, tag, fmt.Errorf("it does not apply to the type %s", typ))
		}
		target.Set(k.name, value)
	}
	if tag, ok := f.tag.Lookup("enum"); ok {
		target, t := tagTarget(schema, f.typ, true)
		var choices []json.RawMessage
		for choice := range strings.SplitSeq(tag, ",") {
			value, err := checkedLiteral(t, f.quoted, strings.TrimSpace(choice))
			if err != nil {
				return tagError("enum", tag, err)
			}
			choices = append(choices, value)
		}
		target.Set("enum", choices)
	}
	if tag, ok := f.tag.Lookup("default"); ok {
		value, err := checkedLiteral(f.typ, f.quoted, tag)
		if err != nil {
			return tagError("default", tag, err)
		}
		choices, limited := schema.Get("enum").([]json.RawMessage)
		if limited && !slices.ContainsFunc(choices, func(choice json.RawMessage) bool { return slices.Equal(choice, value) }) {
			return tagError("default", tag, errors.New("it is not in the enum"))
		}
		schema.Set("default", value)
	}
	return nil
}

// tagTarget returns the schema and the type that a tag constrains. If perItem is set and the field is
// an array, those are its innermost items'. Otherwise they are the field's own.
func tagTarget(schema *Object, t reflect.Type, perItem bool) (*Object, reflect.Type) {
	if items, isArray := schema.Get("items").(*Object); isArray && perItem {
		return tagTarget(items, indirect(t).Elem(), perItem)
	}
	return schema, t
}

func tagError(name, tag string, err error) error {
	return fmt.Errorf("%s:%q: %w", name, tag, err)
}

// literal reads a value in a tag and returns it as JSON. The tag contains unquoted text for a type
// that encodes as a JSON string, and JSON for any other.
func literal(t reflect.Type, quoted bool, tag string) ([]byte, error) {
	t = indirect(t)
	text, _ := Marshal(tag)
	switch {
	case quoted:
		return text, nil
	case implements(t, jsonUnmarshaler):
		// A custom unmarshaler may accept either form, so try the string first.
		if json.Unmarshal(text, reflect.New(t).Interface()) == nil {
			return text, nil
		}
	case implements(t, textUnmarshaler), t.Kind() == reflect.String && t != reflect.TypeFor[json.Number](), isBytes(t):
		return text, nil
	}
	if !json.Valid([]byte(tag)) {
		return nil, fmt.Errorf("it is not JSON for a %s", t)
	}
	return []byte(tag), nil
}

// checkedLiteral is literal, but also checks that the value decodes, so that a mistake fails the build.
func checkedLiteral(t reflect.Type, quoted bool, tag string) (json.RawMessage, error) {
	value, err := literal(t, quoted, tag)
	if err != nil {
		return nil, err
	}
	plain := value
	if quoted {
		plain = []byte(tag)
	}
	return value, json.Unmarshal(plain, reflect.New(t).Interface())
}

// wellFormed reports whether reflect can read all of tag. reflect silently ignores a malformed part,
// so without this check a pattern with an unescaped backslash would be dropped.
func wellFormed(tag reflect.StructTag) bool {
	for rest := strings.Trim(string(tag), " "); rest != ""; {
		key, after, _ := strings.Cut(rest, ":")
		value, err := strconv.QuotedPrefix(after)
		if err != nil || value[0] != '"' || key == "" || strings.ContainsAny(key, " \t\n\",") {
			return false
		}
		rest = strings.TrimLeft(after[len(value):], " ")
	}
	return true
}
