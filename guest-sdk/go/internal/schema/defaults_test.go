package schema

import (
	"encoding/json"
	"reflect"
	"testing"
)

type line struct {
	Item     string `json:"item,omitempty"`
	Quantity int    `json:"quantity" default:"1"`
}

type order struct {
	Note   string          `json:"note" default:"a \"b\""`
	Gift   *line           `json:"gift"`
	Lines  []line          `json:"lines" default:"[{}]"`
	ByName map[string]line `json:"by_name"`
	Next   *order          `json:"next"`
}

func TestDefaultsFillWhatIsAbsentAtAnyDepth(t *testing.T) {
	for arguments, want := range map[string]string{
		`{}`:                             `{"note":"a \"b\"","lines":[{"quantity":1}]}`,
		`{"note": null, "lines": [ ]}`:   `{"lines":[],"note":"a \"b\""}`,
		`{"n\u006fte": "", "lines": []}`: `{"note":"","lines":[]}`,

		`{"note": "},\\\"", "gift": null, "lines": [{"quantity": 0}, {}]}`: `{"note":"},\\\"","gift":null,"lines":[{"quantity":0},{"quantity":1}]}`,
		`{"note": "", "lines": [], "gift": {}, "by_name": {"a:b": {}}}`:    `{"note":"","lines":[],"gift":{"quantity":1},"by_name":{"a:b":{"quantity":1}}}`,
		`{"note": "", "lines": 7, "next": {"lines": []}, "other": [{}]}`:   `{"note":"","lines":7,"next":{"lines":[],"note":"a \"b\""},"other":[{}]}`,
	} {
		if got := WithDefaults(reflect.TypeFor[order](), []byte(arguments)); string(got) != want {
			t.Errorf("%s:\n got %s\nwant %s", arguments, got, want)
		}
	}
}

func TestArgumentsWithNoDefaultsAreNotCopied(t *testing.T) {
	arguments := []byte(`{"V": ["a"]}`)
	if got := WithDefaults(structWithField[[]string](``), arguments); &got[0] != &arguments[0] {
		t.Errorf("got a copy: %s", got)
	}
}

func TestADefaultIsNotFilledInWithinItself(t *testing.T) {
	type chain struct {
		Next *chain `default:"{}"`
	}
	if got := WithDefaults(reflect.TypeFor[chain](), []byte(`{}`)); string(got) != `{"Next":{}}` {
		t.Errorf("got %s", got)
	}
}

func FuzzDefaultsLeaveTheRestAsItWas(f *testing.F) {
	for _, seed := range []string{`{}`, ` {"a" : [1, {"b": "\\"}], "": ","} `, `{"V": {"x": "]"}}`, `{"a`, `{,:}`, `{"\ud800":1}`} {
		f.Add([]byte(seed))
	}
	typ := structWithField[any](`default:"7"`)
	f.Fuzz(func(t *testing.T, arguments []byte) {
		filled := WithDefaults(typ, arguments)
		var got, want map[string]any
		if json.Unmarshal(arguments, &want) != nil || want == nil {
			return
		}
		if want["V"] == nil {
			want["V"] = 7.0
		}
		if err := json.Unmarshal(filled, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s became %s (%v)", arguments, filled, err)
		}
	})
}
