package schema

import (
	"bytes"
	"encoding/json"
	"iter"
)

// The functions in this file split JSON text without decoding it, because a second pass of
// encoding/json over a large argument would cost as much fuel as the first. On invalid text they
// stop early or yield meaningless pieces.

// IsObject reports whether valid JSON text is an object.
func IsObject(text []byte) bool { return opensWith(text, '{') }

func opensWith(text []byte, bracket byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) > 0 && text[0] == bracket
}

// members yields the keys and values of an object.
func members(object []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for item := range items(object) {
			end := stringEnd(item, 0)
			_, value, _ := bytes.Cut(item[end:], []byte(":"))
			if !yield(unquote(item[:end]), bytes.TrimSpace(value)) {
				return
			}
		}
	}
}

// items yields the comma-separated parts of an array or an object, skipping empty ones.
func items(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		depth, start := 0, 0
		for i := 0; i < len(text); i++ {
			switch c := text[i]; c {
			case '"':
				i = stringEnd(text, i) - 1
			case '{', '[':
				if depth++; depth == 1 {
					start = i + 1
				}
			case '}', ']', ',':
				if depth == 1 {
					if item := bytes.TrimSpace(text[start:i]); len(item) > 0 && !yield(item) {
						return
					}
					start = i + 1
				}
				if c != ',' {
					depth--
				}
			}
		}
	}
}

// stringEnd returns the index after the string that opens at start.
func stringEnd(text []byte, start int) int {
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

func unquote(quoted []byte) string {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return string(bytes.Trim(quoted, `"`))
	}
	var s string
	_ = json.Unmarshal(quoted, &s) // Invalid text is reported later, when the arguments are decoded.
	return s
}
