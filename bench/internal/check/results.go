package check

import (
	"encoding/json"
	"errors"
	"fmt"
)

type toolResult struct {
	ResultType        string
	IsError           bool
	Content           []struct{ Type, Text string }
	StructuredContent json.RawMessage
}

// toolResultOf passes verify the one text block of a finished, successful call.
func toolResultOf(verify func(text string, structured []byte) error) Message {
	return resultOf(func(result toolResult) error {
		if result.IsError || result.ResultType != "" && result.ResultType != "complete" {
			return errors.New("the call did not succeed")
		}
		if len(result.Content) != 1 || result.Content[0].Type != "text" {
			return errors.New("want one text block")
		}
		return verify(result.Content[0].Text, result.StructuredContent)
	})
}

// Text expects a tool result that is this text and nothing more.
func Text(want string) Message {
	return toolResultOf(func(text string, structured []byte) error {
		if text != want || structured != nil {
			return fmt.Errorf("want only the %d bytes of text %.60q", len(want), want)
		}
		return nil
	})
}

// Structured expects a tool result that holds want twice: as structured content and as text.
func Structured(want any) Message {
	return toolResultOf(func(text string, structured []byte) error {
		if !sameJSON(structured, want) || !sameJSON([]byte(text), want) {
			return fmt.Errorf("want %.200s as structured content and as text", fmt.Sprintf("%+v", want))
		}
		return nil
	})
}

// Refusal expects bad arguments to be refused, as a tool error or as invalid params.
func Refusal(body []byte, id string) error {
	const invalidParams = -32602
	if message, err := open(body, id); err == nil && message.Error != nil && message.Error.Code == invalidParams {
		return nil
	}
	return resultOf(func(result toolResult) error {
		if !result.IsError {
			return errors.New("invalid arguments were accepted")
		}
		return nil
	})(body, id)
}

// Resource expects the result of reading a plain-text resource.
func Resource(uri, text string) Message {
	type contents struct{ URI, MIMEType, Text string }
	want := contents{uri, "text/plain", text}
	return resultOf(func(result struct{ Contents []contents }) error {
		if len(result.Contents) != 1 || result.Contents[0] != want {
			return fmt.Errorf("want %+v", want)
		}
		return nil
	})
}
