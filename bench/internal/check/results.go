package check

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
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
	if InvalidParams(body, id) == nil {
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

// InvalidParams expects the JSON-RPC error of that name.
func InvalidParams(body []byte, id string) error {
	const code = -32602
	message, err := open(body, id)
	if err == nil && (message.Error == nil || message.Error.Code != code) {
		return fmt.Errorf("want error %d, got %.300s", code, body)
	}
	return err
}

// Failure expects a tool to fail with this text.
func Failure(want string) Message {
	return resultOf(func(result toolResult) error {
		if !result.IsError || len(result.Content) != 1 || result.Content[0].Text != want {
			return fmt.Errorf("want the failure %q", want)
		}
		return nil
	})
}

// Into expects a structured result, and decodes it into target.
func Into(target any) Message {
	return toolResultOf(func(_ string, structured []byte) error { return json.Unmarshal(structured, target) })
}

// Blob expects the result of reading a binary resource.
func Blob(uri string, want []byte) Message {
	type contents struct {
		URI  string
		Blob []byte
	}
	return resultOf(func(result struct{ Contents []contents }) error {
		if len(result.Contents) != 1 || result.Contents[0].URI != uri || !bytes.Equal(result.Contents[0].Blob, want) {
			return fmt.Errorf("want the %d bytes of %s", len(want), uri)
		}
		return nil
	})
}

// Prompt expects one message from the user.
func Prompt(text string) Message {
	type content struct{ Type, Text string }
	type message struct {
		Role    string
		Content content
	}
	return resultOf(func(result struct{ Messages []message }) error {
		return equal(result.Messages, []message{{"user", content{"text", text}}})
	})
}

// Completion expects these values, in order.
func Completion(want []string) Message {
	return resultOf(func(result struct{ Completion struct{ Values []string } }) error {
		return equal(result.Completion.Values, want)
	})
}

func equal[T comparable](got, want []T) error {
	if !slices.Equal(got, want) {
		return fmt.Errorf("want %.200s", fmt.Sprintf("%+v", want))
	}
	return nil
}
