package replica

import (
	"context"
	"maps"
	"sync"
	"time"
)

// memory is the Store of a server that has no replicas. The zero memory is empty.
type memory struct {
	mu      sync.Mutex
	records map[string]*record
}

type record struct {
	fields map[string]string
	expiry time.Time
	timer  *time.Timer
}

func (m *memory) Put(_ context.Context, key string, fields map[string]string, ttl time.Duration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.records[key]
	switch {
	case r != nil:
		r.timer.Reset(ttl)
	case len(fields) == 0:
		return nil
	default:
		r = &record{fields: map[string]string{}, timer: time.AfterFunc(ttl, func() { m.expire(key) })}
		if m.records == nil {
			m.records = map[string]*record{}
		}
		m.records[key] = r
	}
	maps.Copy(r.fields, fields)
	r.expiry = time.Now().Add(ttl)
	return nil
}

func (m *memory) expire(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r := m.records[key]; r != nil && !time.Now().Before(r.expiry) {
		delete(m.records, key)
	}
}

func (m *memory) Get(_ context.Context, key string, names ...string) (map[string]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r, found := m.records[key], map[string]string{}
	if r == nil {
		return found, nil
	}
	if len(names) == 0 {
		return maps.Clone(r.fields), nil
	}
	for _, name := range names {
		if value, ok := r.fields[name]; ok {
			found[name] = value
		}
	}
	return found, nil
}

func (m *memory) Set(_ context.Context, key, name, value string) (string, error) {
	return m.change(key, name, value, true), nil
}

func (m *memory) Add(_ context.Context, key, name, value string) (string, error) {
	return m.change(key, name, value, false), nil
}

func (m *memory) change(key, name, value string, replace bool) (old string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.records[key]
	if r == nil {
		return ""
	}
	switch old = r.fields[name]; {
	case old != "" && !replace:
	case value == "":
		delete(r.fields, name)
	default:
		r.fields[name] = value
	}
	return old
}

func (m *memory) Delete(_ context.Context, key string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r := m.records[key]; r != nil {
		r.timer.Stop()
		delete(m.records, key)
	}
	return nil
}
