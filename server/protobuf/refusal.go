package protobuf

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A refusal is an error of protojson about data. The caller reads it only where the schema finds no fault.
type refusal struct {
	data []byte
	err  error
}

var (
	position    = regexp.MustCompile(`(?s)\(line (\d+):(\d+)\): (.*)`)
	secondOneof = regexp.MustCompile(`^error parsing .*, oneof (?:\w+\.)*(\w+) is already set$`)
)

// Error has a path in place of a line and column, which are not those of the caller's text.
func (r refusal) Error() string {
	m := position.FindStringSubmatch(r.err.Error())
	if m == nil {
		return r.err.Error()
	}
	line, _ := strconv.Atoi(m[1])
	column, _ := strconv.Atoi(m[2])
	reason := secondOneof.ReplaceAllString(m[3], `another field of the group "$1" is set; keep only one`)
	if path := pathAt(r.data, offsetOf(r.data, line, column)); path != "" {
		return path + ": " + reason
	}
	return reason
}

// offsetOf counts lines and columns from 1, and columns in runes.
func offsetOf(data []byte, line, column int) int {
	rest := data
	for range line - 1 {
		_, rest, _ = bytes.Cut(rest, []byte("\n"))
	}
	for range column - 1 {
		_, size := utf8.DecodeRune(rest)
		rest = rest[size:]
	}
	return len(data) - len(rest)
}

// pathAt returns the path of the token at an offset, such as "books[2].title".
func pathAt(data []byte, offset int) string {
	d := jsontext.NewDecoder(bytes.NewReader(data), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for d.InputOffset() <= int64(offset) {
		if _, err := d.ReadToken(); err != nil {
			return ""
		}
	}
	path, depth := []byte(nil), 0
	for step := range d.StackPointer().Tokens() {
		depth++
		if kind, _ := d.StackIndex(depth); kind == '[' {
			path = fmt.Appendf(path, "[%s]", step)
		} else {
			path = fmt.Appendf(path, ".%s", step)
		}
	}
	return strings.TrimPrefix(string(path), ".")
}
