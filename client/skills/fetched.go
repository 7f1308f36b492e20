package skills

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/skill"
)

// fetched holds the files that have passed their checks, within the limits of one skill.
type fetched struct {
	mu    sync.Mutex
	files map[string][]byte
	size  int
}

func (f *fetched) get(name string) (data []byte, kept bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	data, kept = f.files[name]
	return bytes.Clone(data), kept
}

func (f *fetched) put(name string, data []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	old, known := f.files[name]
	size := f.size - len(old) + len(data)
	if size > skill.MaxBytes || !known && len(f.files) == skill.MaxFiles {
		return fmt.Errorf("with it the skill is over the limit of %d files or %d MiB", skill.MaxFiles, skill.MaxBytes>>20)
	}
	if f.files == nil {
		f.files = map[string][]byte{}
	}
	f.files[name], f.size = bytes.Clone(data), size
	return nil
}
