package call

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// With these keys of _meta a gateway says what it knows of its host. Each only makes a server more careful, so any client may.
const (
	metaThroughModel = "mcpfunc/throughModel"
	metaRounded      = "mcpfunc/rounded"
)

// ExactDigits is how many digits a float64 always keeps.
const ExactDigits = 15

// roundingHosts pass a model's numbers through a float64. What they then write looks like
// an exact client's integer, so only the name tells. All are written in JavaScript; interop/models checks the first two.
var roundingHosts = []string{`"claude-code"`, `"gemini-cli-mcp-client"`, `"claude-ai"`, `"cursor-vscode"`, `"Visual Studio Code"`, `"mcp-inspector"`, `"inspector-cli"`}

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
	add(metaRounded, r.MayBeRounded())
	switch {
	case w.Bytes == nil:
		return s.Meta
	case rawjson.IsObject(s.Meta):
		w.Members(rawjson.Rewrite(s.Meta, rawjson.Member))
	}
	return slices.Concat([]byte("{"), w.Bytes, []byte("}"))
}

// Says reports whether the _meta has a key of this module's own.
func (s *Sender) Says(key string) bool {
	return bytes.Contains(s.Meta, []byte("mcpfunc")) && rawjson.Lookup(s.Meta, key) != nil
}

// ModelMayAnswer reports whether the call's forms go to a model, here or at a gateway.
func (c *Call) ModelMayAnswer() bool {
	return c.AsksThroughModel() || c.Sender().Says(metaThroughModel)
}

// MayBeRounded reports whether a host may have changed a number in the arguments.
func (r *Request) MayBeRounded() bool {
	s := r.Call.Sender()
	return r.Parent == nil && hasDigits(r.Arguments, ExactDigits+1) &&
		(s.Says(metaRounded) || slices.Contains(roundingHosts, string(rawjson.Lookup(s.Client.Info, "name"))))
}

// hasDigits reports whether text has n digits in a row. It looks at every nth byte, and around those that are digits.
func hasDigits(text []byte, n int) bool {
	isDigit := func(i int) bool { return i >= 0 && i < len(text) && text[i]-'0' < 10 }
	for i := n - 1; i < len(text); i += n {
		start, end := i, i
		for isDigit(end) && end-i < n {
			end++
		}
		for end > i && isDigit(start-1) && end-start < n {
			start--
		}
		if end-start >= n {
			return true
		}
	}
	return false
}
