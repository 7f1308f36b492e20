package client

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

func malformed(err error) error { return fmt.Errorf("the result is malformed: %w", err) }

// unmarshal decodes a result, or a part of one, into one of the protocol's types or the caller's own.
func unmarshal(data []byte, v any) error {
	err := unmarshalSpelling(data, v)
	if err != nil && readerFor(nil).parts(data, v, nil) == nil {
		return nil
	}
	return err
}

// unmarshalSpelling decodes any value as leniently as package protocol does.
func unmarshalSpelling(data []byte, v any) error {
	raw, _ := protocol.NewRawResult(rawjson.Compact(data)) // which takes it as it is
	return raw.Decode(v)
}

// decode returns the resultType of a result and, if it is complete, decodes it for the caller.
func (r *request) decode(result []byte) (kind string, err error) {
	r.rawResult = result
	if !rawjson.IsObject(result) {
		return "", malformed(fmt.Errorf("%.40s is not an object", result))
	}
	envelope := r.envelopeOf(result)
	if kind = resultType(envelope.Type); kind != protocol.ResultComplete {
		return kind, nil
	}
	switch into := r.result.(type) {
	case nil:
	case *protocol.CallToolResult:
		err = decodeToolResult(result, into)
	case *protocol.RawResult:
		err = decodeRaw(result, envelope, into, r.method == protocol.MethodReadResource)
	default:
		err = unmarshal(result, into)
	}
	if err != nil {
		return "", malformed(err)
	}
	return kind, nil
}

// envelopeOf reads a result again only if it is not that of the latest reply, but a task's.
func (r *request) envelopeOf(result []byte) (envelope *jsonrpc.Envelope) {
	if r.reply != nil && len(r.reply.Result) == len(result) && &r.reply.Result[0] == &result[0] {
		envelope = r.reply.Envelope
	} else {
		reader := rawjson.NewReader(result)
		defer reader.Close()
		_, envelope = jsonrpc.ReadResult(reader)
	}
	return cmp.Or(envelope, &noEnvelope)
}

var noEnvelope jsonrpc.Envelope

func resultType(value []byte) string {
	if string(value) == `"`+protocol.ResultComplete+`"` {
		return protocol.ResultComplete
	}
	kind, _ := rawjson.Text(value)
	return cmp.Or(kind, protocol.ResultComplete)
}

// decodeToolResult reads the commonest result in one pass, without reflection.
func decodeToolResult(data []byte, result *protocol.CallToolResult) (err error) {
	*result = protocol.CallToolResult{}
	r := rawjson.NewReader(data)
	r.Object(func(key []byte) {
		switch string(key) {
		case "content":
			r.Array(func() {
				block, failed := decodeBlock(r)
				result.Content, err = append(result.Content, block), cmp.Or(err, failed)
			})
		case "structuredContent":
			if value := r.Value(); !rawjson.IsAbsent(value) {
				result.StructuredContent = value
			}
		case "isError":
			result.IsError = string(r.Value()) == "true"
		case "_meta":
			err = cmp.Or(err, decodeMeta(r, &result.Meta))
		default:
			r.Value()
		}
	})
	return cmp.Or(r.Close(), err)
}

func decodeBlock(r *rawjson.Reader) (protocol.Content, error) {
	var kind, text []byte
	plain := true
	block := r.Object(func(key []byte) {
		switch value := r.Value(); string(key) {
		case "type":
			kind = value
		case "text":
			text = value
		default:
			plain = false
		}
	})
	if plain && string(kind) == `"text"` {
		if text, ok := rawjson.Text(text); ok {
			return protocol.TextContent{Text: text}, nil
		}
	}
	if !rawjson.IsObject(block) {
		return nil, errors.New("a content block is not an object")
	}
	var blocks protocol.Blocks
	if err := blocks.UnmarshalJSON(block); err != nil {
		return nil, err
	}
	return blocks[0], nil
}

// decodeMeta leaves out the name with which a modern server signs each result, so that most need no map.
func decodeMeta(r *rawjson.Reader, meta *protocol.Meta) error {
	more := false
	object := r.Object(func(key []byte) {
		more = more || string(key) != protocol.MetaServerInfo
		r.Value()
	})
	if !more {
		return nil
	}
	err := rawjson.Unmarshal(object, meta)
	delete(*meta, protocol.MetaServerInfo)
	return err
}

// decodeRaw keeps a result's members as they are, and of its _meta those that are not the protocol's own. It overwrites data.
func decodeRaw(data []byte, envelope *jsonrpc.Envelope, result *protocol.RawResult, cached bool) (err error) {
	var meta protocol.Meta
	if envelope.Meta != nil {
		r := rawjson.Reread(envelope.Meta)
		defer r.Close()
		err = decodeMeta(r, &meta)
		maps.DeleteFunc(meta, func(key string, _ any) bool { return strings.HasPrefix(key, reservedPrefix) })
	}
	var cache *protocol.Cache
	if cached {
		cache = new(protocol.Cache)
		_ = unmarshal(envelope.TTL, &cache.TTLMillis) // then it is not cached
		if string(envelope.Scope) == `"`+string(protocol.CachePublic)+`"` {
			cache.Scope = protocol.CachePublic
		}
	}
	raw, _ := protocol.NewRawResult(rawjson.Compact(rawjson.OneLine(envelope.Strip(data)))) // which takes it as it is
	*result = *raw
	result.Meta, result.Cache = meta, cache
	return err
}
