package session

import (
	"encoding/json"
	"errors"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/subscriptions"
	"github.com/mcpfunc/mcpfunc/transport"
)

// A Topic is an extension's part of a listen: a list of keys in the filter, and the notifications about them.
type Topic struct {
	Field string
	Kind  subscriptions.Kind
	// Describe returns the params of the notification about a key, or call.ErrNotFound if this caller gets none.
	Describe func(c *call.Call, key string) (any, error)
}

// subscribeToTopics subscribes a listen to the topics that it names, and returns the filter that is honoured.
func (f *flight) subscribeToTopics() (json.RawMessage, error) {
	var honoured rawjson.Writer
	honoured.Open("", '{')
	honoured.Fields(&f.listen.filter)
	for _, topic := range f.layer.Core.Topics() {
		text := rawjson.Lookup(f.Params, "notifications", topic.Field)
		if rawjson.IsAbsent(text) {
			continue
		}
		keys, err := f.subscribeTo(topic, text)
		if err != nil {
			return nil, err
		}
		honoured.Value(topic.Field, keys)
	}
	honoured.Close('}')
	return honoured.Bytes, honoured.Err
}

func (f *flight) subscribeTo(topic Topic, text []byte) (known []string, err error) {
	if holdsMore(text, f.layer.Limits.URIs) {
		return nil, invalidParams("%s is over the limit of %d keys", topic.Field, f.layer.Limits.URIs)
	}
	var keys []string
	if rawjson.Unmarshal(text, &keys) != nil {
		return nil, invalidParams("%s must be a list of strings", topic.Field)
	}
	seen := make(map[string]bool, len(keys))
	for _, key := range keys {
		if seen[key] {
			continue
		}
		seen[key] = true
		event := subscriptions.Event{Kind: topic.Kind, Key: key}
		f.listen.subscriber.Add(event)
		switch _, err := topic.Describe(&f.Call, key); {
		case errors.Is(err, call.ErrNotFound):
			f.listen.subscriber.Remove(event)
		case err != nil:
			return nil, err
		default:
			known = append(known, key)
		}
	}
	return known, nil
}

// announceTopic sends the notification of an extension's event, or nothing if that cannot be described now.
func (f *flight) announceTopic(topic Topic, key string, out transport.Sender) error {
	described, err := topic.Describe(&f.Call, key)
	if err != nil {
		return nil
	}
	var params rawjson.Writer
	params.Open("", '{')
	params.Fields(described)
	params.Value("_meta", f.first.subscriptionMeta())
	params.Close('}')
	message, err := f.first.encoder().AppendRequest(nil, protocol.ID{}, string(topic.Kind), json.RawMessage(params.Bytes))
	if err = errors.Join(params.Err, err); err != nil {
		f.explain(err) // which logs it
		return nil
	}
	return out.Send(message)
}
