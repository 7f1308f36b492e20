// Package check verifies what a server sends, whatever its key order, escaping
// and optional fields.
package check

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
)

// Message verifies a JSON-RPC message that answers the request with the given id.
type Message func(body []byte, id string) error

// Repeated returns a check for many answers to the same request. One that
// differs only by its id from the last one verified passes at the cost of
// comparing bytes; any other is verified in full. It is for one goroutine.
func Repeated(verify Message) Message {
	var beforeID, afterID []byte
	return func(body []byte, id string) error {
		rest, ok := bytes.CutPrefix(body, beforeID)
		if ok && beforeID != nil && bytes.HasPrefix(rest, []byte(id)) && bytes.Equal(rest[len(id):], afterID) {
			return nil
		}
		if err := verify(body, id); err != nil {
			return err
		}
		if bytes.Count(body, []byte(id)) == 1 {
			beforeID, afterID, _ = bytes.Cut(bytes.Clone(body), []byte(id))
		}
		return nil
	}
}

type envelope struct {
	JSONRPC string
	ID      json.RawMessage
	Method  string
	Params  json.RawMessage
	Result  json.RawMessage
	Error   *struct{ Code int }
}

// open decodes a message whose id must be as given: empty for a notification.
func open(body []byte, id string) (envelope, error) {
	var message envelope
	if err := json.Unmarshal(body, &message); err != nil {
		return message, fmt.Errorf("%w in %.300s", err, body)
	}
	if message.JSONRPC != "2.0" || string(message.ID) != id {
		return message, fmt.Errorf("want a JSON-RPC 2.0 message with id %q, got %.300s", id, body)
	}
	return message, nil
}

// resultOf returns a check that decodes a successful reply's result for verify.
func resultOf[Result any](verify func(Result) error) Message {
	return func(body []byte, id string) error {
		message, err := open(body, id)
		if err != nil {
			return err
		}
		var result Result
		if message.Error != nil || json.Unmarshal(message.Result, &result) != nil {
			return fmt.Errorf("want a well-formed result, got %.300s", body)
		}
		if err := verify(result); err != nil {
			return fmt.Errorf("%w, in %.300s", err, body)
		}
		return nil
	}
}

// sameJSON reports whether got is an encoding of want.
func sameJSON(got []byte, want any) bool {
	encoded, err := json.Marshal(want)
	var gotValue, wantValue any
	return err == nil &&
		json.Unmarshal(got, &gotValue) == nil &&
		json.Unmarshal(encoded, &wantValue) == nil &&
		reflect.DeepEqual(gotValue, wantValue)
}
