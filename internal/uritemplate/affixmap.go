package uritemplate

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// affixMap is a map that knows the lengths of its keys, so a reader can find
// every key that starts or ends a string with one lookup for each length. It
// allows one writer and any number of readers at once.
type affixMap[V any] struct {
	values sync.Map
	sorted atomic.Pointer[[]int]
	counts map[int]int // keys by length; the writer's alone
}

// lengths returns the distinct lengths of the keys, ascending.
func (m *affixMap[V]) lengths() []int {
	if sorted := m.sorted.Load(); sorted != nil {
		return *sorted
	}
	return nil
}

func (m *affixMap[V]) load(key string) (V, bool) {
	stored, _ := m.values.Load(key)
	v, ok := stored.(V)
	return v, ok
}

func (m *affixMap[V]) store(key string, v V) {
	if _, replaced := m.values.Swap(key, v); !replaced {
		m.count(len(key), +1)
	}
}

func (m *affixMap[V]) delete(key string) {
	if _, present := m.values.LoadAndDelete(key); present {
		m.count(len(key), -1)
	}
}

func (m *affixMap[V]) count(length, change int) {
	if m.counts == nil {
		m.counts = map[int]int{}
	}
	if m.counts[length] += change; m.counts[length] == 0 {
		delete(m.counts, length)
	}
	if len(m.counts) != len(m.lengths()) {
		m.sorted.Store(new(slices.Sorted(maps.Keys(m.counts))))
	}
}
