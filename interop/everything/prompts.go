package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

func addPrompts(s *server.Server) {
	s.Prompt(testSimplePrompt)
	s.Prompt(testPromptWithArguments, server.Complete("arg1", suggestWords))
	s.Prompt(testPromptWithEmbeddedResource, server.Params("resourceUri"))
	s.Prompt(testPromptWithImage)
	s.Prompt(testInputRequiredResultPrompt, server.Replayable())
}

// testSimplePrompt is one fixed message.
func testSimplePrompt() string { return "This is a simple prompt for testing." }

// testPromptWithArguments repeats its two arguments.
func testPromptWithArguments(arg1, arg2 string) string {
	return fmt.Sprintf("Prompt with arguments: arg1='%s', arg2='%s'", arg1, arg2)
}

func suggestWords(typed string) []string {
	return slices.DeleteFunc([]string{"paris", "park", "party"}, func(word string) bool { return !strings.HasPrefix(word, typed) })
}

// testPromptWithEmbeddedResource carries a resource, and asks about it.
func testPromptWithEmbeddedResource(uri string) []protocol.Content {
	return []protocol.Content{
		embedded(uri, "text/plain", "Embedded resource content for testing."),
		protocol.TextContent{Text: "Please process the embedded resource above."},
	}
}

// testPromptWithImage carries a picture, and asks about it.
func testPromptWithImage() []protocol.Content {
	return []protocol.Content{testImageContent(), protocol.TextContent{Text: "Please analyze the image above."}}
}

// testInputRequiredResultPrompt asks the user what the prompt should be about.
func testInputRequiredResultPrompt(ctx *server.Context) (string, error) {
	var answer struct {
		Context string `json:"context"`
	}
	err := ctx.Elicit("What context should the prompt use?", &answer, server.Key("user_context"))
	return "Answer in this context: " + answer.Context, err
}
