package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema/handwritten"
	"github.com/mcpfunc/mcpfunc/server"
)

func addAskingTools(s *server.Server) {
	s.Tool(testSampling)
	s.Tool(testMissingCapability)
	s.Tool(testElicitation)
	s.Tool(testStreamingElicitation)
	s.Tool(askWithDefaults, server.Name("test_elicitation_sep1034_defaults"))
	s.Tool(askWithChoices, server.Name("test_elicitation_sep1330_enums"))
}

// testSampling puts a prompt to the client's model.
func testSampling(prompt string, ctx *server.Context) (string, error) { return sample(ctx, prompt) }

// testMissingCapability cannot work for a client that has no model.
func testMissingCapability(ctx *server.Context) (string, error) { return sample(ctx, "Are you there?") }

func sample(ctx *server.Context, prompt string, options ...server.AskOption) (string, error) {
	reply, err := ctx.Sample(*samplingOf(prompt), options...)
	if err != nil {
		return "", err
	}
	return "LLM response: " + textOf(reply), nil
}

func samplingOf(prompt string) *protocol.CreateMessageParams {
	message := protocol.SamplingMessage{Role: protocol.RoleUser, Content: protocol.Blocks{protocol.TextContent{Text: prompt}}}
	return &protocol.CreateMessageParams{Messages: []protocol.SamplingMessage{message}, MaxTokens: 100}
}

func textOf(reply *protocol.CreateMessageResult) (text string) {
	for _, block := range reply.Content {
		if block, ok := block.(protocol.TextContent); ok {
			text += block.Text
		}
	}
	return text
}

type account struct {
	Username string `json:"username"` // The name to sign in with.
	Email    string `json:"email"`    // Where mail goes.
}

// testElicitation asks the user for an account.
func testElicitation(message string, ctx *server.Context) (string, error) {
	return showForm(ctx, message, new(account))
}

// testStreamingElicitation reports progress, and then asks the user.
func testStreamingElicitation(ctx *server.Context) (string, error) {
	ctx.ReportProgress(1, 2, "Asking")
	return testElicitation("Which account?", ctx)
}

type standing string

func (standing) Enum() []standing { return []standing{"active", "inactive", "pending"} }

type profile struct {
	Name     string   `json:"name" jsonschema:"default=John Doe"`
	Age      int      `json:"age" jsonschema:"default=30"`
	Score    float64  `json:"score" jsonschema:"default=95.5"`
	Status   standing `json:"status" jsonschema:"default=active"`
	Verified bool     `json:"verified" jsonschema:"default=true"`
}

// askWithDefaults shows a form in which a field of each type has a default.
func askWithDefaults(ctx *server.Context) (string, error) {
	return showForm(ctx, "Check your profile.", new(profile))
}

// choicesForm is written by hand because no Go type yields the deprecated enumNames.
var choicesForm = handwritten.MustCompile(`{
	"type": "object",
	"properties": {
		"untitledSingle": {"type": "string", "enum": ["option1", "option2", "option3"]},
		"untitledMulti": {"type": "array", "items": {"type": "string", "enum": ["option1", "option2", "option3"]}},
		"titledSingle": {"type": "string", "oneOf": [{"const": "value1", "title": "One"}, {"const": "value2", "title": "Two"}]},
		"titledMulti": {"type": "array", "items": {"anyOf": [{"const": "value1", "title": "One"}, {"const": "value2", "title": "Two"}]}},
		"legacyEnum": {"type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]}
	}
}`)

type choices struct {
	UntitledSingle string   `json:"untitledSingle"`
	UntitledMulti  []string `json:"untitledMulti"`
	TitledSingle   string   `json:"titledSingle"`
	TitledMulti    []string `json:"titledMulti"`
	LegacyEnum     string   `json:"legacyEnum"`
}

// askWithChoices shows a form with every kind of choice.
func askWithChoices(ctx *server.Context) (string, error) {
	return showForm(ctx, "Make your choices.", new(choices), server.FormSchema(choicesForm))
}

// showForm asks, and says what the user did.
func showForm(ctx *server.Context, message string, answer any, options ...server.AskOption) (string, error) {
	switch err := ctx.Elicit(message, answer, options...); {
	case errors.Is(err, server.ErrDeclined):
		return "Elicitation completed: action=decline", nil
	case errors.Is(err, server.ErrCancelled):
		return "Elicitation completed: action=cancel", nil
	case err != nil:
		return "", err
	}
	content, err := json.Marshal(answer)
	return fmt.Sprintf("Elicitation completed: action=accept, content=%s", content), err
}
