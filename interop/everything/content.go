package main

import (
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

func addContentTools(s *server.Server) {
	s.Tool(testSimpleText)
	s.Tool(testImageContent)
	s.Tool(testAudioContent)
	s.Tool(testEmbeddedResource)
	s.Tool(testMultipleContentTypes)
	s.Tool(testErrorHandling)
}

// testSimpleText returns a line of text.
func testSimpleText() string { return "This is a simple text response for testing." }

// testImageContent returns a picture.
func testImageContent() protocol.ImageContent { return protocol.ImageContent{Data: pixel()} }

// testAudioContent returns a sound.
func testAudioContent() protocol.AudioContent {
	return protocol.AudioContent{Data: silence(), MIMEType: "audio/wav"}
}

// testEmbeddedResource returns a resource with its contents.
func testEmbeddedResource() protocol.EmbeddedResource {
	return embedded("test://embedded-resource", "text/plain", "This is an embedded resource content.")
}

// testMultipleContentTypes returns text, a picture and a resource together.
func testMultipleContentTypes() []protocol.Content {
	return []protocol.Content{
		protocol.TextContent{Text: "Multiple content types test:"},
		testImageContent(),
		embedded("test://mixed-content-resource", "application/json", `{"test":"data","value":123}`),
	}
}

// testErrorHandling always fails.
func testErrorHandling() error {
	return server.Errorf("This tool intentionally returns an error for testing")
}

func embedded(uri, mimeType, text string) protocol.EmbeddedResource {
	return protocol.EmbeddedResource{Resource: protocol.ResourceContents{URI: uri, MIMEType: mimeType, Text: text}}
}
