package skills

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/internal/frame"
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
// from the skill's folder, as on a disk, or a URI in that folder.
// Unless the skill is dynamic, the Skill keeps what it has fetched.
func (s *Skill) ReadFile(ctx context.Context, name string, opts ...client.CallOption) ([]byte, error) {
	name, uri, err := s.resolve(name)
	if err != nil {
		return nil, err
	}
	if s.manifest.files != nil {
		f, listed := s.manifest.files[name]
		if !listed {
			return nil, s.fail(s.manifest.unlisted(name))
		}
		if data, kept := s.fetched.get(name); kept {
			return data, nil
		}
		uri = f.URI
	}
	result, err := s.client.ReadResource(ctx, uri, opts...)
	if err != nil {
		return nil, s.explain(err)
	}
	data, err := contentsOf(result, uri)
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
	name, uri, err := s.resolve(name)
	if err != nil {
		return nil, err
	}
	if s.manifest.files == nil {
		return s.browse(ctx, name, uri, opts)
	}
	if found := s.manifest.childrenOf(name); found != nil {
		return found, nil
	}
	return nil, s.fail(fmt.Errorf("the folder %.200q: %w", name, fs.ErrNotExist))
}

func (s *Skill) browse(ctx context.Context, folder, uri string, opts []client.CallOption) ([]string, error) {
	if settings, _ := settingsOf(s.client); !settings.DirectoryRead {
		return nil, s.fail(fmt.Errorf("listing a folder: %w", errors.ErrUnsupported))
	}
	var paths []string
	params := map[string]string{"uri": uri}
	for child, err := range client.List[protocol.Resource](ctx, s.client, skill.MethodReadDirectory, "resources", params, opts...) {
		if err != nil {
			return nil, s.explain(err)
		}
		name, inside := s.manifest.pathOf(child.URI)
		if !inside || name == "." {
			continue
		}
		if s.browsed.Store(name, child.URI); child.MIMEType == skill.FolderType {
			name += "/"
		}
		paths = append(paths, name)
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

// resolve returns the path that a reference means, and the best guess at its URI.
func (s *Skill) resolve(reference string) (name, uri string, err error) {
	if s.Err != nil {
		return "", "", s.Err
	}
	name, uri, inside := s.manifest.resolve(reference)
	if !inside {
		return "", "", s.fail(fmt.Errorf("%.200q is outside its folder: %w", reference, fs.ErrInvalid))
	}
	if listed, ok := s.browsed.Load(name); ok {
		uri = listed.(string)
	}
	return name, uri, nil
}

func (m *manifest) unlisted(name string) error {
	if m.childrenOf(name) != nil {
		return fmt.Errorf("%.200q is a folder, for ReadDir: %w", name, fs.ErrInvalid)
	}
	return fmt.Errorf("%.200q: %w, or %w", name, fs.ErrNotExist, ErrChanged)
}

func (m *manifest) childrenOf(folder string) []string {
	return childrenOf(folder, slices.Collect(maps.Keys(m.files)))
}

// explain adds what a failed request for a file or folder means for the skill.
func (s *Skill) explain(err error) error {
	if _, long := errors.AsType[*frame.TooLongError](err); long {
		return fmt.Errorf("%w; raise client.WithMessageLimit", err)
	}
	failure, ok := errors.AsType[*client.Error](err)
	switch {
	case !ok || failure.Code != protocol.CodeInvalidParams && failure.Code != protocol.CodeResourceNotFound:
		return err
	case s.manifest.files == nil:
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return fmt.Errorf("%w: %w", ErrChanged, err)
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
