package schema

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
)

// WithDefaults adds the value of each `default` tag in t to the JSON text, at any depth, where the
// member is absent or null. Filling the Go value first would miss the structs that the decoder
// makes, and would merge a default map or slice with the caller's.
func WithDefaults(t reflect.Type, text []byte) []byte {
	if !hasDefaults(t, nil) {
		return text
	}
	f := filler{plans: map[reflect.Type]*plan{}, out: make([]byte, 0, len(text)+64)}
	f.value(t, text)
	return f.out
}

// hasDefaults runs on every call, so it takes the cheap test that may say yes too often.
func hasDefaults(t reflect.Type, outer []reflect.Type) bool {
	if slices.Contains(outer, t) {
		return false
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return hasDefaults(t.Elem(), append(outer, t))
	case reflect.Struct:
		for i := range t.NumField() {
			f := t.Field(i)
			if !f.IsExported() && !f.Anonymous {
				continue
			}
			if strings.Contains(string(f.Tag), `default:"`) || hasDefaults(f.Type, append(outer, t)) {
				return true
			}
		}
	}
	return false
}

// plan is what filling needs to know of one type, worked out once however long an array is.
type plan struct {
	skip   bool
	fields []field
	// defaults holds the JSON for each of the fields, or nil.
	defaults [][]byte
	// filling marks each field whose default is being written, since it may lack itself.
	filling []bool
}

type filler struct {
	plans map[reflect.Type]*plan
	out   []byte
}

func (f *filler) plan(t reflect.Type) *plan {
	if known := f.plans[t]; known != nil {
		return known
	}
	p := &plan{skip: !hasDefaults(t, nil) || implements(t, jsonUnmarshaler)}
	if !p.skip && t.Kind() == reflect.Struct {
		p.fields = fields(t)
		p.defaults, p.filling = make([][]byte, len(p.fields)), make([]bool, len(p.fields))
		for i, field := range p.fields {
			if tag, ok := field.tag.Lookup("default"); ok {
				// A plugin with a faulty tag does not load, so no call meets the error.
				p.defaults[i], _ = literal(field.typ, field.quoted, tag)
			}
		}
	}
	f.plans[t] = p
	return p
}

func (f *filler) value(t reflect.Type, text []byte) {
	t = indirect(t)
	switch p, kind := f.plan(t), t.Kind(); {
	case !p.skip && kind == reflect.Struct && IsObject(text):
		f.structure(p, text)
	case !p.skip && kind == reflect.Map && IsObject(text):
		f.out = append(f.out, '{')
		for key, value := range members(text) {
			f.member(key, t.Elem(), value)
		}
		f.close('}')
	case !p.skip && (kind == reflect.Slice || kind == reflect.Array) && opensWith(text, '['):
		f.out = append(f.out, '[')
		for item := range items(text) {
			f.value(t.Elem(), item)
			f.out = append(f.out, ',')
		}
		f.close(']')
	default:
		f.out = append(f.out, text...)
	}
}

func (f *filler) structure(p *plan, text []byte) {
	missing := slices.Clone(p.defaults)
	f.out = append(f.out, '{')
	for key, value := range members(text) {
		switch i := slices.IndexFunc(p.fields, func(field field) bool { return field.name == key }); {
		case i < 0:
			f.member(key, reflect.TypeFor[any](), value)
		case p.defaults[i] == nil || string(value) != "null":
			missing[i] = nil
			f.member(key, p.fields[i].typ, value)
		}
	}
	for i, value := range missing {
		if value != nil && !p.filling[i] {
			p.filling[i] = true
			f.member(p.fields[i].name, p.fields[i].typ, value)
			p.filling[i] = false
		}
	}
	f.close('}')
}

func (f *filler) member(key string, t reflect.Type, value []byte) {
	quoted, _ := Marshal(key)
	f.out = append(append(f.out, quoted...), ':')
	f.value(t, value)
	f.out = append(f.out, ',')
}

func (f *filler) close(bracket byte) {
	f.out = append(bytes.TrimSuffix(f.out, []byte(",")), bracket)
}
