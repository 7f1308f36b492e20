package call

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// exactDigits is how many digits a float64 always keeps.
const exactDigits = 15

// These pass numbers through a float64, being written in JavaScript. What they then write may be an
// exact client's integer too, so only a name tells. interop/models checks the first two hosts.
var (
	roundingHosts  = []string{`"claude-code"`, `"gemini-cli-mcp-client"`, `"claude-ai"`, `"cursor-vscode"`, `"Visual Studio Code"`, `"mcp-inspector"`, `"inspector-cli"`}
	roundingAgents = []string{"node", "undici", "node-fetch", "Bun", "Deno", "Mozilla"}
)

var stringOrNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?[0-9][-+.0-9eE]*`) })

// rounds reports whether the sender, or the host behind its gateway, changes large integers.
func (s *Sender) rounds() bool {
	agent, _, _ := strings.Cut(s.Header.Get("User-Agent"), "/")
	return slices.Contains(roundingAgents, agent) || s.Says(metaRounded) || slices.Contains(roundingHosts, string(rawjson.Lookup(s.Client.Info, "name")))
}

// Answer returns the sender's answer to a form, with what it may have rounded marked.
func (s *Sender) Answer(sent []byte) []byte {
	if hasDigits(sent, exactDigits+1) && (s.rounds() || s.Says(metaRoundedAnswers)) {
		return markRounded(sent)
	}
	return sent
}

// markRounded gives an exponent to each large integer that a float may have written. A float still
// takes it, and an integer or a string refuses it as having lost digits.
func markRounded(sent []byte) []byte {
	return stringOrNumber().ReplaceAllFunc(sent, func(token []byte) []byte {
		float, err := strconv.ParseFloat(string(token), 64)
		switch {
		case err != nil, max(float, -float) < 1<<53, strconv.FormatFloat(float, 'f', -1, 64) != string(token):
			return token
		case len(bytes.Trim(token, "-0")) < exactDigits: // one like 1e18 is meant
			return token
		}
		return strconv.AppendFloat(nil, float, 'e', -1, 64)
	})
}

// ToolArguments returns the arguments, with what a client may have rounded marked.
func (r *Request) ToolArguments() []byte {
	if r.Parent == nil && hasDigits(r.Arguments, exactDigits+1) && r.Call.Sender().rounds() {
		return markRounded(r.Arguments)
	}
	return r.Arguments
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
