package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
)

// Object is a JSON object that keeps its order, so that a model reads arguments as they were declared.
type Object []member

type member struct {
	key   string
	value any
}

func (o Object) index(key string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.key == key })
}

// Get returns the value of key, or nil.
func (o Object) Get(key string) any {
	if i := o.index(key); i >= 0 {
		return o[i].value
	}
	return nil
}

// Set adds or replaces a member.
func (o *Object) Set(key string, value any) {
	if i := o.index(key); i >= 0 {
		(*o)[i].value = value
		return
	}
	*o = append(*o, member{key, value})
}

// MarshalJSON implements [json.Marshaler].
func (o Object) MarshalJSON() ([]byte, error) {
	text := []byte{'{'}
	for i, m := range o {
		key, _ := Marshal(m.key)
		value, err := Marshal(m.value)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			text = append(text, ',')
		}
		text = append(append(append(text, key...), ':'), value...)
	}
	return append(text, '}'), nil
}

// ParseObject reads a JSON object, and leaves its values as text. Any other input is an error.
func ParseObject(text []byte) (Object, error) {
	if !json.Valid(text) || !IsObject(text) {
		return nil, errors.New("it is not a JSON object")
	}
	object := Object{}
	for key, value := range members(text) {
		object.Set(key, json.RawMessage(value))
	}
	return object, nil
}

// Marshal is [json.Marshal] without the escapes for HTML, which would only cost a model tokens.
func Marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), nil
}
