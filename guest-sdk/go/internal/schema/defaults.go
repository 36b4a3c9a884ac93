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
	if !mayHaveDefaults(t, nil) {
		return text
	}
	f := filler{plans: map[reflect.Type]*plan{}, out: make([]byte, 0, len(text)+64)}
	f.value(t, text)
	return f.out
}

// mayHaveDefaults reports whether t may contain a `default` tag. It runs on every call, so it uses a
// cheap substring test that allows false positives. outer lists the enclosing types, to stop recursion.
func mayHaveDefaults(t reflect.Type, outer []reflect.Type) bool {
	if slices.Contains(outer, t) {
		return false
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return mayHaveDefaults(t.Elem(), append(outer, t))
	case reflect.Struct:
		for i := range t.NumField() {
			f := t.Field(i)
			if !f.IsExported() && !f.Anonymous {
				continue
			}
			if strings.Contains(string(f.Tag), `default:"`) || mayHaveDefaults(f.Type, append(outer, t)) {
				return true
			}
		}
	}
	return false
}

// plan caches what filler needs to know about one type, so that each item of an array reuses it.
type plan struct {
	// skip is set if the type has no defaults, or decodes itself.
	skip   bool
	fields []field
	// defaults contains each field's default as JSON, or nil.
	defaults [][]byte
	// filling marks each field whose default is being written. In a recursive type, that default may
	// omit the same field, which would otherwise be filled in forever.
	filling []bool
}

// filler copies JSON text to out, adding the missing defaults.
type filler struct {
	plans map[reflect.Type]*plan
	out   []byte
}

func (f *filler) plan(t reflect.Type) *plan {
	if known := f.plans[t]; known != nil {
		return known
	}
	p := &plan{skip: !mayHaveDefaults(t, nil) || implements(t, jsonUnmarshaler)}
	if !p.skip && t.Kind() == reflect.Struct {
		p.fields = fields(t)
		p.defaults, p.filling = make([][]byte, len(p.fields)), make([]bool, len(p.fields))
		for i, field := range p.fields {
			if tag, ok := field.tag.Lookup("default"); ok {
				// A plugin with an invalid tag does not load, so this cannot fail during a call.
				p.defaults[i], _ = literal(field.typ, field.quoted, tag)
			}
		}
	}
	f.plans[t] = p
	return p
}

func (f *filler) value(t reflect.Type, text []byte) {
	t = indirect(t)
	p := f.plan(t)
	switch kind := t.Kind(); {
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
