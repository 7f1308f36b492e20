// Package skills loads Agent Skills from a server, by the extension
// io.modelcontextprotocol/skills.
//
// [List] and [Get] return what the server says of a skill, and fetch no file.
// Show the model each name and description, and load the one that it picks:
//
//	for skill, err := range skills.List(ctx, c) { ... }
//	instructions, err := skill.Load(ctx)
//	template, err := skill.ReadFile(ctx, "templates/apology.md")
//
// Every file is checked against what the server said, so what a user approved is
// what the model gets. That does not make it trustworthy: a skill is the server's
// text. Tell the model where it came from, and run nothing in it without consent.
package skills

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"sync"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/skill"
)

// ErrChanged means that a file is not what the server described, or is not in the
// manifest. [Get] the skill again, and have it approved again.
var ErrChanged = errors.New("the skill is not as the server described it")

// A Skill is one skill as a server described it at one time. Its methods are safe for concurrent use.
type Skill struct {
	Server      string          // the client's Name, to show beside it
	URI         string          // of its SKILL.md, which another server may have too
	Name        string          // a label, which other skills may share
	Description string          // when to use it
	FrontMatter json.RawMessage // every field at the top of its SKILL.md
	Dynamic     bool            // its files are generated, so only the front matter can be checked

	// ID is the key to keep it under. It stands for its URI and its server: the client's Name,
	// and the URL or the command with its arguments and directory.
	ID string

	// Fingerprint changes if ID, the front matter or any file does: store it
	// with a user's approval. A dynamic skill never has the same one twice.
	Fingerprint string

	// Err, if not nil, says why the description is invalid or over a limit. Every method returns it.
	Err error

	client   *client.Client
	manifest manifest
	fetched  fetched
	browsed  sync.Map // of path to URI, as the server spelt it when it listed a folder
}

// List yields a server's skills, and nothing if it lacks the extension. A server
// may have more than it lists. An error is the last thing yielded; an invalid skill is not one, but has an Err.
func List(ctx context.Context, c *client.Client, opts ...client.CallOption) iter.Seq2[*Skill, error] {
	return func(yield func(*Skill, error) bool) {
		if _, declared := settingsOf(c); !declared {
			return
		}
		for entry, err := range client.List[json.RawMessage](ctx, c, skill.MethodList, "skills", nil, opts...) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(newSkill(c, entry), nil) {
				return
			}
		}
	}
}

// Get returns the skill whose SKILL.md has a URI, listed or not. If the server
// lacks the extension, the error matches [errors.ErrUnsupported].
func Get(ctx context.Context, c *client.Client, uri string, opts ...client.CallOption) (*Skill, error) {
	if _, declared := settingsOf(c); !declared {
		return nil, fmt.Errorf("MCP server %q has no skills: %w", c.Name(), errors.ErrUnsupported)
	}
	var result struct {
		Skill json.RawMessage `json:"skill"`
	}
	if err := c.Do(ctx, skill.MethodGet, map[string]string{"uri": uri}, &result, opts...); err != nil {
		return nil, err
	}
	s := newSkill(c, result.Skill)
	switch {
	case s.Err != nil:
		return nil, s.Err
	case !sameURI(s.URI, uri):
		return nil, s.fail(fmt.Errorf("it came in place of %.200q", uri))
	}
	return s, nil
}

func settingsOf(c *client.Client) (settings skill.Settings, declared bool) {
	raw, declared := c.Server().Capabilities.Extensions[skill.Extension]
	_ = rawjson.Unmarshal(raw, &settings) // what cannot be read is not offered
	return settings, declared
}

func (s *Skill) fail(err error) error {
	return fmt.Errorf("MCP server %q: skill %.200q: %w", s.Server, s.URI, err)
}
