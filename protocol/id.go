package protocol

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// An ID is a request id or a progress token: a string or an integer of any
// size, kept as it was sent. IDs compare with ==; the zero ID is no id.
type ID struct{ json string }

// IntID returns the ID for a number.
func IntID(n int64) ID { return ID{strconv.FormatInt(n, 10)} }

// StringID returns the ID for a string.
func StringID(s string) ID { return ID{string(rawjson.Quote(nil, s))} }

// IsZero reports whether there is no id.
func (id ID) IsZero() bool { return id.json == "" }

// Equal reports whether id == other.
func (id ID) Equal(other ID) bool { return id == other }

// String returns the id without quotes: 3, or abc.
func (id ID) String() string {
	if text, ok := rawjson.Text([]byte(id.json)); ok {
		return text
	}
	return id.json
}

// MarshalJSON writes the id as it was sent, and the zero ID as null.
func (id ID) MarshalJSON() ([]byte, error) {
	if id.IsZero() {
		return []byte("null"), nil
	}
	return []byte(id.json), nil
}

// UnmarshalJSON reads a string, an integer or null.
func (id *ID) UnmarshalJSON(data []byte) error {
	parsed, ok := parseID(data)
	if !ok && !rawjson.IsAbsent(data) {
		return fmt.Errorf("an id must be a string or an integer, not %.40s", data)
	}
	*id = parsed
	return nil
}

func parseID(value []byte) (ID, bool) {
	if text, ok := rawjson.Text(value); ok {
		if strings.ContainsRune(text, utf8.RuneError) && utf8.Valid(value) {
			return ID{string(value)}, true // half a surrogate pair survives only as its escape
		}
		return StringID(text), true
	}
	if len(value) == 0 || (value[0] != '-' && (value[0] < '0' || value[0] > '9')) {
		return ID{}, false
	}
	if bytes.ContainsAny(value, ".eE") {
		if n, err := strconv.ParseFloat(string(value), 64); err != nil || n != math.Trunc(n) {
			return ID{}, false
		}
	}
	return ID{string(value)}, true
}
