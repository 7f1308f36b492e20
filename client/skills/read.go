package skills

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/internal/skill"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// Load returns the whole text of the skill's SKILL.md, once its size, digest and
// front matter are as described. Otherwise the error matches [ErrChanged].
func (s *Skill) Load(ctx context.Context, opts ...client.CallOption) (string, error) {
	data, err := s.ReadFile(ctx, skill.MainFile, opts...)
	return string(data), err
}

// ReadFile returns a file of the skill, checked as by [Skill.Load]. name is a path
// from the skill's folder, as its instructions write one, or a URI in that folder.
// Unless the skill is dynamic, the Skill keeps what it has fetched.
func (s *Skill) ReadFile(ctx context.Context, name string, opts ...client.CallOption) ([]byte, error) {
	name, err := s.resolve(name)
	if err != nil {
		return nil, err
	}
	f, listed := s.manifest.files[name]
	if s.manifest.files == nil {
		f.URI = s.manifest.uriOf(name)
	} else if !listed {
		return nil, s.fail(fmt.Errorf("%.200q: %w, or %w", name, fs.ErrNotExist, ErrChanged))
	} else if data, kept := s.fetched.get(name); kept {
		return data, nil
	}
	result, err := s.client.ReadResource(ctx, f.URI, opts...)
	if err != nil {
		return nil, err
	}
	data, err := contentsOf(result, f.URI)
	if err == nil {
		err = s.manifest.check(name, data)
	}
	if err == nil {
		err = s.fetched.put(name, data)
	}
	if err != nil {
		return nil, s.fail(fmt.Errorf("%.200q: %w", name, err))
	}
	return data, nil
}

// ReadDir returns the sorted paths of what is directly in a folder of the skill; "." is its
// own. Those of folders end in a slash. Only a dynamic skill asks the server, and
// if that cannot list folders the error matches [errors.ErrUnsupported].
func (s *Skill) ReadDir(ctx context.Context, name string, opts ...client.CallOption) ([]string, error) {
	name, err := s.resolve(name)
	if err != nil {
		return nil, err
	}
	if s.manifest.files == nil {
		return s.browse(ctx, name, opts)
	}
	if found := childrenOf(name, slices.Collect(maps.Keys(s.manifest.files))); found != nil {
		return found, nil
	}
	return nil, s.fail(fmt.Errorf("the folder %.200q: %w", name, fs.ErrNotExist))
}

func (s *Skill) browse(ctx context.Context, folder string, opts []client.CallOption) ([]string, error) {
	if settings, _ := settingsOf(s.client); !settings.DirectoryRead {
		return nil, s.fail(fmt.Errorf("listing a folder: %w", errors.ErrUnsupported))
	}
	var paths []string
	params := map[string]string{"uri": s.manifest.uriOf(folder)}
	for child, err := range client.List[protocol.Resource](ctx, s.client, skill.MethodReadDirectory, "resources", params, opts...) {
		if err != nil {
			return nil, err
		}
		if name, inside := s.manifest.pathOf(child.URI); inside && child.MIMEType == skill.FolderType {
			paths = append(paths, name+"/")
		} else if inside {
			paths = append(paths, name)
		}
	}
	return childrenOf(folder, paths), nil
}

// childrenOf returns the paths that are directly in a folder, and the folders in it that lead to others.
func childrenOf(folder string, paths []string) (children []string) {
	prefix := strings.TrimPrefix(path.Clean(folder)+"/", "./")
	for _, name := range paths {
		if rest, under := strings.CutPrefix(name, prefix); under && rest != "" {
			children = append(children, prefix+strings.SplitAfterN(rest, "/", 2)[0])
		}
	}
	slices.Sort(children)
	return slices.Compact(children)
}

func (s *Skill) resolve(reference string) (string, error) {
	if s.Err != nil {
		return "", s.Err
	}
	name, err := s.manifest.resolve(reference)
	if err != nil {
		return "", s.fail(err)
	}
	return name, nil
}

func contentsOf(result *protocol.ReadResourceResult, uri string) ([]byte, error) {
	for _, contents := range result.Contents {
		if !sameURI(contents.URI, uri) {
			continue
		}
		if contents.Blob != nil {
			return contents.Blob, nil
		}
		return []byte(contents.Text), nil
	}
	return nil, errors.New("the server's answer does not hold it")
}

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
