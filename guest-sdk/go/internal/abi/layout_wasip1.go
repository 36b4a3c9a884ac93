package abi

import (
	"errors"
	"strings"
	"structs"
	"unicode/utf8"
	"unsafe"
)

// list is the ABI's layout of a list<T>.
type list[T any] struct {
	_               structs.HostLayout
	address, length uint32
}

func lowerList[T any](items []T) list[T] {
	if len(items) == 0 {
		return list[T]{}
	}
	return list[T]{address: lend(unsafe.Pointer(&items[0])), length: uint32(len(items))}
}

// lift returns the list as a slice. It needs no copy, because realloc allocated it on the Go heap.
func (l list[T]) lift() []T {
	if l.length == 0 {
		return []T{}
	}
	return unsafe.Slice((*T)(pointer(l.address)), l.length)
}

// text is the ABI's layout of a string.
type text list[byte]

// lowerText replaces bytes that are not UTF-8. A Go string may contain them, and the host would trap.
func lowerText(s string) text {
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, "\uFFFD")
	}
	return text(lowerList(unsafe.Slice(unsafe.StringData(s), len(s))))
}

func (t text) lift() string {
	// Nothing writes to these bytes after the host has, so they can back a string.
	bytes := list[byte](t).lift()
	return unsafe.String(unsafe.SliceData(bytes), len(bytes))
}

func liftTexts(l list[text]) []string {
	texts := make([]string, l.length)
	for i, t := range l.lift() {
		texts[i] = t.lift()
	}
	return texts
}

// option is an option<T>, for a T that is aligned to 4.
type option[T any] struct {
	_     structs.HostLayout
	some  bool
	value T
}

// lowerOptional maps the empty string to none.
func lowerOptional(s string) option[text] {
	return option[text]{some: s != "", value: lowerText(s)}
}

// liftOptional maps none to the empty string.
func liftOptional(o option[text]) string {
	if !o.some {
		return ""
	}
	return o.value.lift()
}

// result is a result<T, string>, for a T that is aligned to 4 and no smaller than a string.
type result[T any] struct {
	_      structs.HostLayout
	failed bool
	value  T
}

// emptyResult is a result<_, string>.
type emptyResult = result[text]

func (r *result[T]) err() error {
	if !r.failed {
		return nil
	}
	// On failure, the memory of value contains the error string instead of a T.
	return errors.New((*text)(unsafe.Pointer(&r.value)).lift())
}
