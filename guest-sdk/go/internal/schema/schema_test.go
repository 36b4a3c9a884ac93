package schema

import (
	"encoding/json"
	"io"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func text(t *testing.T, value any) string {
	t.Helper()
	encoded, err := Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

// structWithField makes a struct of one field at run time, so that go vet does not reject an invalid tag.
func structWithField[T any](tag string) reflect.Type {
	return reflect.StructOf([]reflect.StructField{{Name: "V", Type: reflect.TypeFor[T](), Tag: reflect.StructTag(tag)}})
}

type colour string

func (colour) JSONSchema() json.RawMessage { return []byte(`{"type": "string", "enum": ["red"]}`) }

type faulty struct{}

func (*faulty) JSONSchema() json.RawMessage { return []byte(`[]`) }

func TestAFieldsTypeAndTagsGiveItsSchema(t *testing.T) {
	for want, typ := range map[string]reflect.Type{
		`{"type":"boolean"}`:                                             structWithField[bool](``),
		`{"type":"integer"}`:                                             structWithField[*int](``),
		`{"type":"integer","minimum":0}`:                                 structWithField[uint](``),
		`{"type":"integer","minimum":-128,"maximum":127}`:                structWithField[int8](``),
		`{"type":"integer","minimum":0,"maximum":9}`:                     structWithField[uint16](`maximum:"9"`),
		`{"type":"number"}`:                                              structWithField[json.Number](``),
		`{"type":"number","exclusiveMinimum":0,"default":0.5}`:           structWithField[float64](`default:"0.5" exclusiveMinimum:"0"`),
		`{"type":"string","description":"a < b","pattern":"\\d"}`:        structWithField[string](`description:"a < b" pattern:"\\d"`),
		`{"type":"string","enum":["1","b c"],"default":"1"}`:             structWithField[string](`enum:"1, b c" default:"1"`),
		`{"type":"integer","enum":[1,2]}`:                                structWithField[int](`enum:"1,2"`),
		`{"type":"string","default":"7"}`:                                structWithField[int64](`json:",string" default:"7"`),
		`{"type":"string","default":"::1"}`:                              structWithField[netip.Addr](`default:"::1"`),
		`{"type":"string","format":"date-time"}`:                         structWithField[time.Time](``),
		`{"type":"string","contentEncoding":"base64"}`:                   structWithField[[]byte](``),
		`{"type":"string","enum":["red"],"description":"Paint."}`:        structWithField[colour](`description:"Paint."`),
		`{"type":"object","additionalProperties":{}}`:                    structWithField[map[string]any](``),
		`{"type":"array","items":{"type":"string","enum":["a"]}}`:        structWithField[[]string](`enum:"a"`),
		`{"type":"array","items":{},"minItems":2,"maxItems":2}`:          structWithField[[2]json.RawMessage](``),
		`{"type":"array","items":{"type":"integer","minimum":1}}`:        structWithField[[]int](`minimum:"1"`),
		`{"type":"array","items":{},"uniqueItems":true,"default":[1,2]}`: structWithField[[]any](`uniqueItems:"true" default:"[1, 2]"`),

		`{"type":"array","items":{"anyOf":[{"type":"boolean"},{"type":"null"}]}}`:              structWithField[[]*bool](``),
		`{"type":"object","additionalProperties":{},"propertyNames":{"pattern":"^-?[0-9]+$"}}`: structWithField[map[int]any](``),
	} {
		full, _, err := Input(typ)
		if err != nil {
			t.Errorf("%s: %v", typ, err)
		} else if got := text(t, full.Get("properties").(Object).Get("V")); got != want {
			t.Errorf("%s:\n got %s\nwant %s", typ, got, want)
		}
	}
}

func TestEachMistakeNamesItsCause(t *testing.T) {
	type inner struct {
		Root string `hidden:"true"`
	}
	type nested struct {
		Root string `hidden:"true"`
		Next *nested
	}
	for want, typ := range map[string]reflect.Type{
		"not a struct or a map":              reflect.TypeFor[string](),
		"field V of":                         structWithField[chan int](``),
		"cannot represent a io.Reader":       structWithField[io.Reader](``),
		"cannot represent a map[bool]int":    structWithField[map[bool]int](``),
		"faulty.JSONSchema":                  structWithField[faulty](``),
		`minimum:"NaN": it is not a number`:  structWithField[int](`minimum:"NaN"`),
		"it is not a non-negative integer":   structWithField[string](`minLength:"-1"`),
		"does not apply to the type string":  structWithField[string](`maximum:"3"`),
		`default:"many": it is not JSON`:     structWithField[int](`default:"many"`),
		`default:"300"`:                      structWithField[uint8](`default:"300"`),
		"not in the enum":                    structWithField[string](`enum:"a,b" default:"c"`),
		`enum:"1,x"`:                         structWithField[int](`enum:"1,x"`),
		`hidden:"yes"`:                       structWithField[int](`hidden:"yes"`),
		"only a top-level argument":          structWithField[inner](``),
		"is recursive":                       reflect.TypeFor[nested](),
		"with each backslash doubled":        structWithField[string](`pattern:"\d"`),
		`not a list of key:"value" pairs on`: structWithField[string](`json:"v", description:"V."`),
	} {
		if _, _, err := Input(typ); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %s", typ, err, want)
		}
	}
}

func TestPointersDefaultsAndOmitOptionsMakeAFieldOptional(t *testing.T) {
	full, modelSchema, err := Input(reflect.TypeFor[*struct {
		Plain   []int
		Pointer *int
		Empty   int `json:",omitempty"`
		Zero    int `json:",omitzero"`
		Default int `default:"1"`
	}]())
	if got := text(t, full.Get("required")); got != `["Plain"]` || modelSchema != nil || err != nil {
		t.Errorf("got %s, %v, %v", got, modelSchema, err)
	}
}

func TestTheModelsSchemaLacksHiddenArguments(t *testing.T) {
	type common struct {
		Root string `json:"root" hidden:"true"`
	}
	full, modelSchema, err := Input(reflect.TypeFor[struct {
		common
		Path string `json:"path"`
	}]())
	want := `{"type":"object","properties":{"path":{"type":"string"}},"required":["path"],"additionalProperties":false}`
	if err != nil || text(t, modelSchema) != want || text(t, full.Get("required")) != `["root","path"]` {
		t.Errorf("got %s, %s, %v", text(t, full), text(t, modelSchema), err)
	}
}

func TestPropertiesAreThoseThatEncodingJSONWrites(t *testing.T) {
	type left struct {
		Tie, Shadowed, Promoted int
		Winner                  string `json:"Contested"`
	}
	type Right struct {
		Tie, Contested int
		*Right
	}
	type Named struct{ Inside int }
	type all struct {
		left
		*Right
		Named    `json:"named"`
		Shadowed string
		Skipped  int `json:"-"`
		Dash     int `json:"-,"`
		private  int
	}
	var written map[string]any
	if err := json.Unmarshal([]byte(text(t, all{Right: &Right{}, private: 1})), &written); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, f := range fields(reflect.TypeFor[all]()) {
		names = append(names, f.name)
		if _, isString := written[f.name].(string); isString != (f.typ.Kind() == reflect.String) {
			t.Errorf("%s came from the wrong field", f.name)
		}
	}
	slices.Sort(names)
	if want := slices.Sorted(maps.Keys(written)); !slices.Equal(names, want) {
		t.Errorf("got %v; want %v", names, want)
	}
}

func TestARecursiveTypeIsDefinedOnce(t *testing.T) {
	type node struct {
		Children []node `json:"children,omitempty"`
	}
	body := `"type":"object","properties":{"children":{"type":"array","items":{"$ref":"#/$defs/node"}}},"additionalProperties":false`
	definitions := `"$defs":{"node":{` + body + `}}`
	for typ, want := range map[reflect.Type]string{
		reflect.TypeFor[node](): `{` + body + `,` + definitions + `}`,
		structWithField[[]node](`json:",omitempty"`): `{"type":"object","properties":{"V":{"type":"array","items":{"$ref":"#/$defs/node"}}},` +
			`"additionalProperties":false,` + definitions + `}`,
	} {
		if full, _, err := Input(typ); err != nil || text(t, full) != want {
			t.Errorf("%s:\n got %s, %v\nwant %s", typ, text(t, full), err, want)
		}
	}
}

func TestAnOutputSchemaAllowsWhatNilEncodesTo(t *testing.T) {
	got, err := Output(struct {
		List    []any
		Omitted *bool `json:",omitempty"`
	}{})
	want := `{"type":"object","properties":{"List":{"anyOf":[{"type":"array","items":{}},{"type":"null"}]},` +
		`"Omitted":{"type":"boolean"}},"required":["List"],"additionalProperties":false}`
	if err != nil || text(t, got) != want {
		t.Errorf("got %s, %v", text(t, got), err)
	}
}
