package jsonrpc

import (
	"errors"

	"github.com/mcpfunc/mcpfunc/protocol"
)

func (s *shaper) params(params any) {
	s.Open("params", '{')
	if meta := s.paramMembers(params); len(meta) > 0 {
		s.Value("_meta", meta)
	}
	s.Close('}')
}

// paramMembers writes the members of params, but for any _meta that it returns.
func (s *shaper) paramMembers(params any) protocol.Meta {
	switch p := params.(type) {
	case *protocol.ProgressParams:
		return s.progress(p)
	case *protocol.ElicitParams:
		s.elicit(p)
		return s.questionMeta(p.Meta)
	case *protocol.CreateMessageParams:
		s.createMessage(p)
		return s.questionMeta(p.Meta)
	case *protocol.Task:
		return s.task(*p)
	}
	s.Fields(s.trimmed(params))
	return nil
}

func (s *shaper) progress(p *protocol.ProgressParams) protocol.Meta {
	if p.Token.IsZero() {
		s.Fail(errors.New("progress needs the token of a request"))
	}
	s.id("progressToken", p.Token)
	s.Float("progress", p.Progress)
	if p.Total != 0 {
		s.Float("total", p.Total)
	}
	if !s.before(protocol.Revision20250326) {
		s.Optional("message", p.Message)
	}
	return p.Meta
}

// trimmed returns a copy of params without the members that the revision lacks.
func (s *shaper) trimmed(params any) any {
	switch p := params.(type) {
	case *protocol.InitializeParams:
		return edited(p, func(p *protocol.InitializeParams) {
			p.ClientInfo, p.Capabilities = s.implementation(p.ClientInfo), s.clientCapabilities(p.Capabilities)
		})
	case *protocol.CompleteParams:
		if s.before(protocol.Revision20250618) {
			return edited(p, func(p *protocol.CompleteParams) { p.Ref.Title, p.Context = "", protocol.CompleteContext{} })
		}
	case *protocol.CallToolParams:
		return edited(p, func(p *protocol.CallToolParams) { s.retry(&p.Retry) })
	case *protocol.GetPromptParams:
		return edited(p, func(p *protocol.GetPromptParams) { s.retry(&p.Retry) })
	case *protocol.ReadResourceParams:
		return edited(p, func(p *protocol.ReadResourceParams) { s.retry(&p.Retry) })
	}
	return params
}

func edited[T any](p *T, edit func(*T)) *T {
	if p == nil {
		return nil
	}
	p = new(*p)
	edit(p)
	return p
}

func (s *shaper) retry(r *protocol.Retry) {
	if !s.revision.Modern() {
		*r = protocol.Retry{}
	}
}

func (s *shaper) clientCapabilities(c protocol.ClientCapabilities) protocol.ClientCapabilities {
	if !s.before(protocol.Revision20251125) {
		return c
	}
	if c.Sampling != nil {
		c.Sampling = &protocol.SamplingCapability{}
	}
	if new(protocol.ElicitParams).Needs(s.revision, c) == nil {
		c.Elicitation = &protocol.ElicitationCapability{}
	} else {
		c.Elicitation = nil
	}
	return c
}
