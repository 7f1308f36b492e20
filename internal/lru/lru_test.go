package lru_test

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpfunc/mcpfunc/internal/lru"
)

// TestMain seeds the model test; -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestMapAgreesWithASlice(t *testing.T) {
	type entry struct{ key, step, bytes int }
	rapid.Check(t, func(t *rapid.T) {
		var (
			m     lru.Map[int, entry]
			model []entry // oldest first
		)
		keys := rapid.IntRange(1, 5)
		for step := range 50 {
			e := entry{keys.Draw(t, "key"), step, rapid.IntRange(0, 99).Draw(t, "bytes")}
			model = slices.DeleteFunc(model, func(old entry) bool { return old.key == e.key })
			if rapid.Bool().Draw(t, "put") {
				m.Put(e.key, e, e.bytes)
				model = append(model, e)
			} else {
				m.Remove(e.key)
			}
			var found, oldest entry
			key, bytes := keys.Draw(t, "get"), 0
			for _, e := range slices.Backward(model) {
				if oldest, bytes = e, bytes+e.bytes; e.key == key {
					found = e
				}
			}
			if m.Get(key) != found || m.Oldest() != oldest || m.Len() != len(model) || m.Bytes() != bytes {
				t.Fatalf("Get(%d) = %v, Oldest = %v, Len = %d, Bytes = %d; the entries are %v", key, m.Get(key), m.Oldest(), m.Len(), m.Bytes(), model)
			}
		}
	})
}
