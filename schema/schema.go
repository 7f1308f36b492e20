package schema

import (
	"errors"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/source"
	"github.com/mcpfunc/mcpfunc/schema/internal/report"
)

// Source holds parsed Go files, whose doc comments become descriptions.
type Source = source.Index

// Options adjusts a schema. The zero value is ready to use.
type Options struct {
	// Source supplies the comments of named types and their fields. It may be nil.
	Source *Source
	// Doc documents the type if it is, or holds, an anonymous struct.
	Doc *source.Doc
	// AllowUnknown lets input carry keys that match no field. They are ignored.
	AllowUnknown bool
	// Types says how to carry types that cannot say so themselves. It may be nil.
	Types *Types
	// ReadOnly says that a call changes nothing, so that "" or "null" for an optional argument can only mean none.
	ReadOnly bool
	// BareIntegers writes every integer as a number. Otherwise one that a float64 would round is a string.
	BareIntegers bool
	// Document replaces the derived schema. It alone is published and
	// enforced; the Go type only has to be able to hold the value.
	Document Document
}

// A Document is a hand-written schema. Package handwritten compiles them.
// Its methods must be safe for concurrent use.
type Document interface {
	// JSON returns the schema as compact JSON.
	JSON() []byte
	// Conform converts the values of its input to their declared types where
	// that loses nothing, adds defaults, and validates the result.
	Conform([]byte) ([]byte, error)
	// Validate checks a value as it is.
	Validate([]byte) error
}

// requireObject checks that a Document describes an object, as every revision of MCP accepts.
func requireObject(d Document) error {
	if rawjson.TextAt(d.JSON(), "type") != "object" {
		return errors.New(`a hand-written schema needs "type":"object" at its root`)
	}
	return nil
}

// An Error says what is wrong with input, in words meant for whoever sent it.
type Error struct {
	// Problems holds up to 20 problems, and then one that says there are more.
	Problems []Problem
}

// A Problem is one bad value.
type Problem struct {
	// Path locates the value, as in "lines[2].sku". It is empty for the whole input.
	Path string
	// Message says what was expected.
	Message string
}

// Error lists the problems, one a line.
func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		if lines[i] = p.Message; p.Path != "" {
			lines[i] = p.Path + ": " + p.Message
		}
	}
	return strings.Join(lines, "\n")
}

// errorOf returns the problems as an *Error, or nil if there are none.
func errorOf(l *report.List) error {
	if l.Len() == 0 {
		return nil
	}
	return &Error{report.Problems[Problem](l)}
}
