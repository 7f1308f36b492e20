package call

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// With these keys of _meta a gateway says what it knows of its host. Each only makes a server more careful, so any client may.
const (
	metaThroughModel   = "mcpfunc/throughModel"
	metaRounded        = "mcpfunc/rounded"
	metaRoundedAnswers = "mcpfunc/roundedAnswers" // but not these arguments
)

// OnwardMeta returns the _meta for another server that r is passed on to.
func (r *Request) OnwardMeta() json.RawMessage {
	s := r.Call.Sender()
	var w rawjson.Writer
	add := func(key string, holds bool) {
		if holds && rawjson.Lookup(s.Meta, key) == nil {
			w.Literal(key, "true")
		}
	}
	add(protocol.MetaWhole, r.Method == protocol.MethodCallTool && (r.Parent != nil || r.Call.NeedsWhole.Load()))
	add(metaThroughModel, r.Call.AsksThroughModel())
	if s.rounds() {
		add(metaRounded, r.Parent == nil)
		add(metaRoundedAnswers, r.Parent != nil)
	}
	switch {
	case w.Bytes == nil:
		return s.Meta
	case rawjson.IsObject(s.Meta):
		w.Members(rawjson.Rewrite(s.Meta, rawjson.Member))
	}
	return slices.Concat([]byte("{"), w.Bytes, []byte("}"))
}

// Says reports whether the _meta has true under a key of this module's own.
func (s *Sender) Says(key string) bool {
	return bytes.Contains(s.Meta, []byte(path.Base(key))) && string(rawjson.Lookup(s.Meta, key)) == "true"
}

// ModelMayAnswer reports whether the call's forms go to a model, here or at a gateway.
func (c *Call) ModelMayAnswer() bool {
	return c.AsksThroughModel() || c.Sender().Says(metaThroughModel)
}
