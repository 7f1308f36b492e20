package skills

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/skill"
	"github.com/mcpfunc/mcpfunc/internal/uritemplate"
)

var validDigest = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// A manifest is what a skill's files are checked against.
type manifest struct {
	root        string // the URI of the skill's folder, with its last slash
	frontMatter map[string]any
	files       map[string]skill.File // by path; nil in a dynamic skill
}

func newSkill(c *client.Client, entry json.RawMessage) *Skill {
	s := &Skill{Server: c.Name(), client: c, Fingerprint: rand.Text()}
	if err := s.describe(entry); err != nil {
		s.Err = s.fail(fmt.Errorf("it cannot be loaded: %w", err))
	}
	return s
}

func (s *Skill) describe(entry json.RawMessage) (err error) {
	var said struct {
		URI         string          `json:"uri"`
		FrontMatter json.RawMessage `json:"frontmatter"`
		Files       json.RawMessage `json:"resources"`
	}
	if err := rawjson.Unmarshal(entry, &said); err != nil {
		return err
	}
	s.URI, s.FrontMatter = said.URI, said.FrontMatter
	folder, named := strings.CutSuffix(said.URI, "/"+skill.MainFile)
	if !named {
		return errors.New("its URI must end in /" + skill.MainFile)
	}
	m := &s.manifest
	m.root = folder + "/"
	if err := rawjson.Unmarshal(said.FrontMatter, &m.frontMatter); err != nil {
		return fmt.Errorf("its front matter: %w", err)
	}
	if s.Name, s.Description, err = skill.Identify(m.frontMatter, path.Base(uritemplate.Normal(folder))); err != nil {
		return err
	}
	if text, _ := rawjson.Text(said.Files); text == "dynamic" {
		s.Dynamic = true
		return nil
	}
	if err := m.readFiles(said.Files); err != nil {
		return err
	}
	whole, err := json.Marshal([]any{s.Server, s.URI, m.frontMatter, m.files}) // which sorts keys
	s.Fingerprint = skill.Digest(whole)
	return err
}

func (m *manifest) readFiles(listed json.RawMessage) error {
	var files []skill.File
	if rawjson.Unmarshal(listed, &files) != nil {
		return errors.New(`its resources must be a list of files, or "dynamic"`)
	}
	if len(files) > skill.MaxFiles {
		return fmt.Errorf("it is over the limit of %d files", skill.MaxFiles)
	}
	m.files = make(map[string]skill.File, len(files))
	room := int64(skill.MaxBytes)
	for _, f := range files {
		name, inside := m.pathOf(f.URI)
		switch _, twice := m.files[name]; {
		case !inside:
			return fmt.Errorf("its file %.200q is not in its folder", f.URI)
		case twice:
			return fmt.Errorf("its file %.200q is listed twice", f.URI)
		case f.Size < 0 || !validDigest.MatchString(f.Digest):
			return fmt.Errorf("its file %.200q needs a size and a SHA-256 digest", f.URI)
		case f.Size > room:
			return fmt.Errorf("it is over the limit of %d MiB", skill.MaxBytes>>20)
		}
		m.files[name], room = f, room-f.Size
	}
	if _, listed := m.files[skill.MainFile]; !listed {
		return errors.New("its files do not include its " + skill.MainFile)
	}
	return nil
}

// pathOf returns the path of a URI below the skill's folder.
func (m *manifest) pathOf(uri string) (name string, inside bool) {
	escaped, under := strings.CutPrefix(uritemplate.Normal(uri), uritemplate.Normal(m.root))
	name, err := url.PathUnescape(escaped)
	return name, under && err == nil && name != "." && isInside(name)
}

// isInside reports whether a path stays in a folder, even one on this machine's disk.
func isInside(name string) bool { return fs.ValidPath(name) && filepath.IsLocal(name) }

// resolve returns the path that a reference means: a relative one, or a URI in the skill's folder.
func (m *manifest) resolve(reference string) (string, error) {
	if name, inside := m.pathOf(strings.TrimSuffix(reference, "/")); inside {
		return name, nil
	}
	if name := path.Clean(reference); isInside(name) && !strings.Contains(reference, "://") {
		return name, nil
	}
	return "", fmt.Errorf("%.200q is outside its folder: %w", reference, fs.ErrInvalid)
}

// uriOf returns the URI of a path that no manifest lists.
func (m *manifest) uriOf(name string) string {
	if name == "." {
		return strings.TrimSuffix(m.root, "/")
	}
	return m.root + strings.ReplaceAll(url.PathEscape(name), "%2F", "/")
}

func sameURI(a, b string) bool { return uritemplate.Normal(a) == uritemplate.Normal(b) }
