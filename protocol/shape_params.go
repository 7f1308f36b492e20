package protocol

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

func (s *shaper) params(params any) {
	s.Open("params", '{')
	var meta Meta
	switch p := params.(type) {
	case *ProgressParams:
		meta = s.progress(p)
	case *ElicitParams:
		meta = s.elicit(p)
	case *CreateMessageParams:
		meta = s.createMessage(p)
	default:
		s.Fields(p)
	}
	if len(meta) > 0 {
		s.Value("_meta", meta)
	}
	s.Close('}')
}

func (s *shaper) progress(p *ProgressParams) Meta {
	s.Literal("progressToken", p.Token.json)
	s.Float("progress", p.Progress)
	if p.Total != 0 {
		s.Float("total", p.Total)
	}
	if !s.before(Revision20250326) {
		s.Optional("message", p.Message)
	}
	return p.Meta
}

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

func (s *shaper) elicit(p *ElicitParams) Meta {
	s.String("message", p.Message)
	if p.URL != "" {
		s.Literal("mode", `"url"`)
		s.String("url", p.URL)
		if !s.revision.Modern() {
			s.String("elicitationId", p.ElicitationID)
		}
		return p.Meta
	}
	if !s.before(Revision20251125) {
		s.Literal("mode", `"form"`)
	}
	form, _ := formFor(s.revision, p.Schema)
	s.Raw("requestedSchema", form)
	return p.Meta
}

// formFor returns a form as r spells it, or false if r cannot show it.
// 2025-06-18 has no multiple choice, and labels a choice with enumNames.
func formFor(r Revision, form []byte) ([]byte, bool) {
	if r >= Revision20251125 {
		return form, true
	}
	ok := true
	form = rewrite(form, func(key string, properties []byte) []byte {
		if key != "properties" {
			return member(key, properties)
		}
		return member(key, rewrite(properties, func(name string, field []byte) []byte {
			return member(name, rewrite(field, func(keyword string, value []byte) []byte {
				ok = ok && keyword != "items"
				if keyword == "oneOf" {
					return enumNames(value)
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

func (s *shaper) createMessage(p *CreateMessageParams) Meta {
	s.Open("messages", '[')
	for _, message := range p.Messages {
		turns := []Blocks{message.Content}
		if s.before(Revision20251125) { // one block a message
			turns = slices.Collect(slices.Chunk(message.Content, 1))
		}
		for _, content := range turns {
			s.Open("", '{')
			s.turn(message.Role, content)
			s.meta(message.Meta)
			s.Close('}')
		}
	}
	s.Close(']')
	rest := struct {
		CreateMessageParams
		Messages []SamplingMessage `json:"messages,omitempty"`
	}{CreateMessageParams: *p}
	rest.Meta = nil
	s.Fields(&rest)
	return p.Meta
}

// turn writes the role and content of a sampling message.
func (s *shaper) turn(role Role, content Blocks) {
	s.role(role)
	if len(content) == 1 {
		s.block("content", content[0])
	} else {
		s.blocks("content", content)
	}
}
