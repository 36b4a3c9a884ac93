package schema

import (
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// field is one member of a struct's JSON object.
type field struct {
	name string
	// owner and goName say where it is declared, for messages.
	owner  reflect.Type
	goName string
	typ    reflect.Type
	tag    reflect.StructTag
	// depth is the number of embedded structs that it is nested in.
	depth int
	// named is set if the json tag gives the name.
	named bool
	// quoted is set if the json tag has the "string" option.
	quoted bool
	// omittable is set if encoding may leave the member out.
	omittable bool
}

// fields lists the members of struct t in order, by the rules of encoding/json.
func fields(t reflect.Type) []field {
	all := declared(t, nil, false)
	var visible []field
	for i, f := range all {
		if !shadowed(all, i) {
			visible = append(visible, f)
		}
	}
	return visible
}

// shadowed reports whether another field of the same name has equal or higher precedence than
// all[i]. The shallower field has precedence, and then the one that is named by its tag.
func shadowed(all []field, i int) bool {
	f := all[i]
	for j, other := range all {
		if j != i && other.name == f.name && (other.depth < f.depth || other.depth == f.depth && (other.named || !f.named)) {
			return true
		}
	}
	return false
}

// declared flattens t and the structs that it embeds. outer lists the structs that embed t.
func declared(t reflect.Type, outer []reflect.Type, viaPointer bool) []field {
	var all []field
	for i := range t.NumField() {
		f := t.Field(i)
		tag, target := f.Tag.Get("json"), indirect(f.Type)
		embedsStruct := f.Anonymous && target.Kind() == reflect.Struct
		if tag == "-" || !f.IsExported() && !embedsStruct {
			continue
		}
		parts := strings.Split(tag, ",")
		name, options := parts[0], parts[1:]
		named := isName(name)
		if embedsStruct && !named {
			if path := append(slices.Clip(outer), t); !slices.Contains(path, target) {
				all = append(all, declared(target, path, viaPointer || target != f.Type)...)
			}
			continue
		}
		if !named {
			name = f.Name
		}
		all = append(all, field{
			name: name, owner: t, goName: f.Name, typ: f.Type, tag: f.Tag, depth: len(outer), named: named,
			quoted:    slices.Contains(options, "string") && scalarType(target.Kind()) != "",
			omittable: viaPointer || slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero"),
		})
	}
	return all
}

// isName reports whether encoding/json accepts s as a name in a tag.
func isName(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		if r <= unicode.MaxASCII {
			return r < ' ' || strings.ContainsRune("\"'`\\\x7f", r)
		}
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

func indirect(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}
