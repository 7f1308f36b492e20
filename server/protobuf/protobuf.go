// Package protobuf lets a server's funcs take and return protobuf messages, so that
// the methods of a gRPC service, or of its client, register as they are.
package protobuf

import (
	"errors"
	"reflect"
	"slices"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/mcpfunc/mcpfunc/schema"
	"github.com/mcpfunc/mcpfunc/server"
)

// Messages has protobuf messages read and written as protojson does, with schemas from their
// descriptors. A struct that embeds a message is not one. A dynamicpb.Message can only be a result.
func Messages() server.Setting { return server.WithCodec(codecOf) }

func codecOf(t reflect.Type) *schema.Codec {
	if t.Kind() != reflect.Struct {
		return nil
	}
	zero, ok := reflect.TypeAssert[proto.Message](reflect.New(t))
	if !ok || slices.ContainsFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return f.Anonymous }) {
		return nil
	}
	message, read := zero.ProtoReflect().Descriptor(), unmarshal
	if message == nil { // it is dynamic, so its JSON may be anything
		message, read = new(structpb.Value).ProtoReflect().Descriptor(), refuseDynamic
	}
	return &schema.Codec{Input: describe(message, true), Output: describe(message, false), Marshal: marshal, Unmarshal: read}
}

func marshal(pointer any) ([]byte, error) { return protojson.Marshal(pointer.(proto.Message)) }

func unmarshal(data []byte, pointer any) error {
	if err := protojson.Unmarshal(data, pointer.(proto.Message)); err != nil {
		return refusal{data, err}
	}
	return nil
}

func refuseDynamic([]byte, any) error { return errors.New("a dynamic message cannot be an argument") }
