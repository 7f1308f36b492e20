package skills

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/skill"
)

var validDigest = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// A manifest is what a skill's files are checked against.
type manifest struct {
	folder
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
	if !rawjson.IsObject(entry) {
		return errors.New("the server's description of it is not an object")
	}
	if err := rawjson.Unmarshal(entry, &said); err != nil {
		return err
	}
	s.URI, s.FrontMatter = said.URI, said.FrontMatter
	root, named := strings.CutSuffix(said.URI, "/"+skill.MainFile)
	if !named {
		return errors.New("its URI must end in /" + skill.MainFile)
	}
	m := &s.manifest
	m.folder = folder{root, segmentsOf(root)}
	if s.ID, err = digestOf(s.Server, addressOf(s.client.Transport()), m.segments); err != nil {
		return err
	}
	if rawjson.Unmarshal(said.FrontMatter, &m.frontMatter) != nil {
		return errors.New("its frontmatter must be an object")
	}
	if s.Name, s.Description, err = skill.Identify(m.frontMatter, m.segments[len(m.segments)-1]); err != nil {
		return err
	}
	if text, _ := rawjson.Text(said.Files); text == "dynamic" {
		s.Dynamic = true
		return nil
	}
	if err := m.readFiles(said.Files); err != nil {
		return err
	}
	s.Fingerprint, err = digestOf(s.ID, m.frontMatter, m.files)
	return err
}

func digestOf(values ...any) (string, error) {
	encoded, err := json.Marshal(values) // which sorts keys
	return skill.Digest(encoded), err
}

// addressOf tells apart the servers that share a default name, as all those run by npx do.
func addressOf(t client.Transport) []string {
	switch t := t.(type) {
	case client.Stdio:
		return append([]string{t.Dir, t.Command}, t.Args...)
	case *client.Stdio:
		return addressOf(*t)
	case client.HTTP:
		return []string{t.URL}
	case *client.HTTP:
		return addressOf(*t)
	case client.SSE:
		return addressOf(client.HTTP(t))
	case *client.SSE:
		return addressOf(*t)
	}
	return nil
}

func (m *manifest) readFiles(listed json.RawMessage) error {
	var files []json.RawMessage
	if rawjson.Unmarshal(listed, &files) != nil {
		return errors.New(`its resources must be a list of files, or "dynamic"`)
	}
	if len(files) > skill.MaxFiles {
		return fmt.Errorf("it is over the limit of %d files", skill.MaxFiles)
	}
	m.files = make(map[string]skill.File, len(files))
	room := float64(skill.MaxBytes)
	for _, described := range files {
		var f struct {
			URI    string   `json:"uri"`
			Digest string   `json:"digest"`
			Size   *float64 `json:"size"` // 48.0 is 48
		}
		if err := rawjson.Unmarshal(described, &f); err != nil {
			return fmt.Errorf("its file %.200q: %w", described, err)
		}
		name, inside := m.pathOf(f.URI)
		switch _, twice := m.files[name]; {
		case !inside || name == ".":
			return fmt.Errorf("its file %.200q is not in its folder", f.URI)
		case twice:
			return fmt.Errorf("its file %.200q is listed twice", f.URI)
		case f.Size == nil || *f.Size < 0 || *f.Size != math.Trunc(*f.Size) || !validDigest.MatchString(f.Digest):
			return fmt.Errorf("its file %.200q needs a size and a SHA-256 digest", f.URI)
		case *f.Size > room:
			return fmt.Errorf("it is over the limit of %d MiB", skill.MaxBytes>>20)
		}
		m.files[name], room = skill.File{URI: f.URI, Digest: f.Digest, Size: int64(*f.Size)}, room-*f.Size
	}
	if _, listed := m.files[skill.MainFile]; !listed {
		return errors.New("its files do not include its " + skill.MainFile)
	}
	return nil
}
