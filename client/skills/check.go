package skills

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/mcpfunc/mcpfunc/internal/skill"
)

// check compares a file with what the server said of it.
func (m *manifest) check(name string, data []byte) error {
	switch f, listed := m.files[name]; {
	case listed && f.Size != int64(len(data)):
		return fmt.Errorf("%w: it has %d bytes, not %d", ErrChanged, len(data), f.Size)
	case listed && f.Digest != skill.Digest(data):
		return fmt.Errorf("%w: its digest differs", ErrChanged)
	case name != skill.MainFile:
		return nil
	}
	fields, err := skill.ParseFrontMatter(string(data))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrChanged, err)
	}
	if !sameValue(fields, m.frontMatter) {
		return fmt.Errorf("%w: its front matter differs", ErrChanged)
	}
	return nil
}

// sameValue compares a value from YAML with one from JSON. It encodes neither, since aliases can make YAML vast.
func sameValue(read, said any) bool {
	switch read := read.(type) {
	case map[string]any:
		said, ok := said.(map[string]any)
		return ok && maps.EqualFunc(read, said, sameValue)
	case []any:
		said, ok := said.([]any)
		return ok && slices.EqualFunc(read, said, sameValue)
	case int, int64, uint64:
		return reflect.ValueOf(read).Convert(reflect.TypeFor[float64]()).Float() == said
	}
	return reflect.DeepEqual(read, said)
}
