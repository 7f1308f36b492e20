package servertest

import (
	"strings"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// Args is a short way to write a tool's arguments. A struct or a json.RawMessage does too.
type Args = map[string]any

// withProgress asks for reports, which reach the record as notifications.
var withProgress = client.OnProgress(func(protocol.ProgressParams) {})

// Call runs a tool that must succeed, and decodes its result as [client.Call] does.
func Call[T any](c *Client, tool string, arguments any) T {
	c.t.Helper()
	value, err := client.Call[T](c.t.Context(), c.Client, tool, arguments, withProgress)
	c.must(err)
	return value
}

// Call runs a tool that must succeed, and returns its text.
func (c *Client) Call(tool string, arguments any) string {
	c.t.Helper()
	return c.callExpecting(false, tool, arguments)
}

// CallError runs a tool that must report a failure, and returns what the model would read.
func (c *Client) CallError(tool string, arguments any) string {
	c.t.Helper()
	return c.callExpecting(true, tool, arguments)
}

func (c *Client) callExpecting(failure bool, tool string, arguments any) string {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), tool, arguments, withProgress)
	c.must(err)
	text := client.Text(result)
	switch {
	case result.IsError && !failure:
		c.t.Fatalf("servertest: tool %s failed: %s", tool, text)
	case !result.IsError && failure:
		c.t.Fatalf("servertest: tool %s should have failed, but returned: %s", tool, text)
	}
	return text
}

// Read returns the text or the bytes of a resource. Several contents are joined by newlines.
func (c *Client) Read(uri string) string {
	c.t.Helper()
	result, err := c.ReadResource(c.t.Context(), uri, withProgress)
	c.must(err)
	var texts []string
	for _, contents := range result.Contents {
		texts = append(texts, contents.Text+string(contents.Blob))
	}
	return strings.Join(texts, "\n")
}

// Prompt fills in a prompt, and returns the text of its messages, joined by newlines.
func (c *Client) Prompt(name string, arguments map[string]string) string {
	c.t.Helper()
	result, err := c.GetPrompt(c.t.Context(), name, arguments, withProgress)
	c.must(err)
	var blocks protocol.Blocks
	for _, message := range result.Messages {
		blocks = append(blocks, message.Content)
	}
	return client.Text(&protocol.CallToolResult{Content: blocks})
}

// Suggest returns the completions of an argument that is typed so far. owner is
// a prompt's name or, if it has a "{", a resource template.
func (c *Client) Suggest(owner, argument, typed string) []string {
	c.t.Helper()
	ref := protocol.CompleteRef{Type: protocol.RefPrompt, Name: owner}
	if strings.Contains(owner, "{") {
		ref = protocol.CompleteRef{Type: protocol.RefResource, URI: owner}
	}
	result, err := c.Complete(c.t.Context(), protocol.CompleteParams{Ref: ref, Argument: protocol.CompleteArgument{Name: argument, Value: typed}})
	c.must(err)
	return result.Completion.Values
}
