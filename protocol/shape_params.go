package protocol

import "errors"

func (s *shaper) params(params any) {
	s.Open("params", '{')
	var meta Meta
	switch p := params.(type) {
	case *ProgressParams:
		meta = s.progress(p)
	case *ElicitParams:
		meta = s.questionMeta(p.Meta)
		s.elicit(p)
	case *CreateMessageParams:
		meta = s.questionMeta(p.Meta)
		s.createMessage(p)
	default:
		s.Fields(s.trimmed(p))
	}
	if len(meta) > 0 {
		s.Value("_meta", meta)
	}
	s.Close('}')
}

func (s *shaper) progress(p *ProgressParams) Meta {
	if p.Token.IsZero() {
		s.Fail(errors.New("progress needs the token of a request"))
	}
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

// trimmed returns a copy of params without the members that the revision lacks.
func (s *shaper) trimmed(params any) any {
	switch p := params.(type) {
	case *InitializeParams:
		return edited(p, func(p *InitializeParams) {
			p.ClientInfo, p.Capabilities = s.implementation(p.ClientInfo), s.clientCapabilities(p.Capabilities)
		})
	case *CompleteParams:
		if s.before(Revision20250618) {
			return edited(p, func(p *CompleteParams) { p.Ref.Title, p.Context = "", CompleteContext{} })
		}
	case *CallToolParams:
		return edited(p, func(p *CallToolParams) { s.retry(&p.Retry) })
	case *GetPromptParams:
		return edited(p, func(p *GetPromptParams) { s.retry(&p.Retry) })
	case *ReadResourceParams:
		return edited(p, func(p *ReadResourceParams) { s.retry(&p.Retry) })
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

func (s *shaper) retry(r *Retry) {
	if !s.revision.Modern() {
		*r = Retry{}
	}
}

func (s *shaper) clientCapabilities(c ClientCapabilities) ClientCapabilities {
	if !s.before(Revision20251125) {
		return c
	}
	if c.Sampling != nil {
		c.Sampling = &SamplingCapability{}
	}
	if c.Elicitation.showsForms() && !s.before(Revision20250618) {
		c.Elicitation = &ElicitationCapability{}
	} else {
		c.Elicitation = nil
	}
	return c
}
