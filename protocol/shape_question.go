package protocol

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

func (s *shaper) questions(key string, questions Questions) {
	s.Open(key, '{')
	for _, name := range slices.Sorted(maps.Keys(questions)) {
		quoted := rawjson.Quote(nil, name)
		if name == "" || questions[name] == nil {
			s.Fail(fmt.Errorf("question %s is nil or has no key", quoted))
			return
		}
		s.Open(string(quoted[1:len(quoted)-1]), '{')
		s.String("method", questions[name].Method())
		s.params(questions[name])
		s.Close('}')
	}
	s.Close('}')
}

// questionMeta returns the _meta of a form or a request to sample, which have none inside a modern result.
func (s *shaper) questionMeta(meta Meta) Meta {
	if s.revision.Modern() {
		return nil
	}
	return meta
}

// askable fails unless some client of the revision could answer q.
func (s *shaper) askable(q Question) {
	if q.Needs(s.revision, ablestClient) != nil {
		s.Fail(fmt.Errorf("revision %s cannot carry this %s request", s.revision, q.Method()))
	}
}

var ablestClient = ClientCapabilities{
	Elicitation: &ElicitationCapability{Form: &Capability{}, URL: &Capability{}},
	Sampling:    &SamplingCapability{Tools: &Capability{}},
}

func (s *shaper) elicit(p *ElicitParams) {
	s.askable(p)
	s.String("message", p.Message)
	if p.URL != "" {
		s.Literal("mode", `"url"`)
		s.String("url", p.URL)
		if !s.revision.Modern() {
			s.String("elicitationId", p.ElicitationID)
		}
		return
	}
	if !s.before(Revision20251125) {
		s.Literal("mode", `"form"`)
	}
	if !rawjson.IsObject(bytes.TrimSpace(p.Schema)) {
		s.Fail(errors.New("a question for the user needs a form or a URL"))
	}
	form, _ := formFor(s.revision, p.Schema)
	s.Raw("requestedSchema", form)
}

// formFor returns a form as r spells it, or false if r cannot show it.
// 2025-06-18 has no multiple choice, has defaults for booleans only, and labels a choice with enumNames.
func formFor(r Revision, form []byte) ([]byte, bool) {
	if r >= Revision20251125 {
		return form, true
	}
	ok := true
	form = rewrite(form, func(key string, properties []byte) []byte {
		if key == "$schema" {
			return nil
		}
		if key != "properties" {
			return member(key, properties)
		}
		return member(key, rewrite(properties, func(name string, field []byte) []byte {
			return member(name, rewrite(field, func(keyword string, value []byte) []byte {
				ok = ok && keyword != "items"
				switch {
				case keyword == "oneOf":
					return enumNames(value)
				case keyword == "default" && string(rawjson.Lookup(field, "type")) != `"boolean"`:
					return nil
				}
				return member(keyword, value)
			}))
		}))
	})
	return form, ok
}

func enumNames(oneOf []byte) []byte {
	var choices []struct {
		Const string `json:"const"`
		Title string `json:"title"`
	}
	if json.Unmarshal(oneOf, &choices) != nil {
		return member("oneOf", oneOf)
	}
	var values, titles []string
	for _, choice := range choices {
		values, titles = append(values, choice.Const), append(titles, choice.Title)
	}
	var w rawjson.Writer
	w.Value("enum", values)
	w.Value("enumNames", titles)
	return w.Bytes
}

// rewrite rebuilds an object, in order, from the members that edit returns for each of its own.
func rewrite(object []byte, edit func(key string, value []byte) []byte) []byte {
	var w rawjson.Writer
	w.Open("", '{')
	r := rawjson.NewReader(object)
	defer r.Close()
	r.Object(func(key []byte) {
		if members := edit(string(key), r.Value()); members != nil {
			w.Literal("", string(members))
		}
	})
	w.Close('}')
	return w.Bytes
}

func member(key string, value []byte) []byte {
	return append(append(rawjson.Quote(nil, key), ':'), value...)
}

func (s *shaper) createMessage(p *CreateMessageParams) {
	s.askable(p)
	s.Open("messages", '[')
	for _, message := range p.Messages {
		turns := []Blocks{message.Content}
		if s.before(Revision20251125) { // one block a message
			turns = slices.Collect(slices.Chunk(message.Content, 1))
		}
		for _, content := range turns {
			s.Open("", '{')
			s.turn(message.Role, content)
			if !s.before(Revision20251125) {
				s.meta(message.Meta)
			}
			s.Close('}')
		}
	}
	s.Close(']')
	if len(p.Tools) > 0 {
		writeList(s, "tools", p.Tools, s.tool)
	}
	rest := struct {
		CreateMessageParams
		Messages []SamplingMessage `json:"messages,omitempty"`
	}{CreateMessageParams: *p}
	rest.Tools, rest.Meta = nil, nil
	s.Fields(&rest)
}

// turn writes the role and content of a sampling message.
func (s *shaper) turn(role Role, content Blocks) {
	s.role(role)
	if len(content) == 1 {
		s.content("content", content[0], true)
		return
	}
	if s.before(Revision20251125) {
		s.Fail(fmt.Errorf("a sampled message has one block in revision %s, not %d", s.revision, len(content)))
	}
	s.blocks("content", content, true)
}
