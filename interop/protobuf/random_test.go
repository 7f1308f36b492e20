package protobuf

import (
	"math"
	"math/rand/v2"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/mcpfunc/mcpfunc/interop/protobuf/shoppb"
)

// unnamed is a number that no enum has a name for.
const unnamed = 987654321

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// random fills in m, always in the same way for one seed.
func random[M proto.Message](seed int, m M) M {
	fill(rand.New(rand.NewPCG(uint64(seed), 0)), m.ProtoReflect(), 3)
	return m
}

func fill(r *rand.Rand, m protoreflect.Message, depth int) {
	switch m := m.Interface().(type) {
	case *timestamppb.Timestamp:
		m.Seconds, m.Nanos = pick(r, -62135596800, 253402300799, r.Int64N(2e9)), pick(r, 0, r.Int32N(1e9))
	case *durationpb.Duration:
		proto.Merge(m, durationpb.New(time.Duration(pick(r, 0, -1, int64(r.Uint64())))))
	case *fieldmaskpb.FieldMask:
		m.Paths = pick(r, nil, []string{"a_double", "book.title"})
	case *structpb.Value:
		m.Kind = must(structpb.NewValue(pick[any](r, nil, 1.5, "", true, []any{nil}, map[string]any{"a": nil}))).Kind
	case *anypb.Any:
		proto.Merge(m, pick(r, new(anypb.Any), must(anypb.New(&shoppb.Book{Title: "Dune"})), must(anypb.New(durationpb.New(1)))))
	case *shoppb.Legacy:
		proto.SetExtension(m, shoppb.E_Note, "extended")
		fillFields(r, m.ProtoReflect(), depth)
	default:
		fillFields(r, m.ProtoReflect(), depth)
	}
}

func fillFields(r *rand.Rand, m protoreflect.Message, depth int) {
	for i := range m.Descriptor().Fields().Len() {
		switch f := m.Descriptor().Fields().Get(i); {
		case f.Cardinality() != protoreflect.Required && (depth <= 0 || r.IntN(2) == 0):
		case f.IsMap():
			for entries := m.Mutable(f).Map(); r.IntN(3) > 0; {
				entries.Set(value(r, f.MapKey(), protoreflect.Value{}, depth).MapKey(), value(r, f.MapValue(), entries.NewValue(), depth))
			}
		case f.IsList():
			for list := m.Mutable(f).List(); r.IntN(3) > 0; {
				list.Append(value(r, f, list.NewElement(), depth))
			}
		default:
			m.Set(f, value(r, f, m.NewField(f), depth))
		}
	}
}

// value returns a value of a field. If that is a message, it fills in blank.
func value(r *rand.Rand, f protoreflect.FieldDescriptor, blank protoreflect.Value, depth int) protoreflect.Value {
	bits := pick(r, 0, 1, math.MaxUint64, 1<<63, r.Uint64())
	float := pick(r, 0, math.NaN(), math.Inf(1), math.Inf(-1), 1e30, r.NormFloat64())
	text := pick(r, "", "null", "true", `{"a":1}`, "é<\n\u2028😀")
	switch f.Kind() {
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(bits%2 == 1)
	case protoreflect.StringKind:
		return protoreflect.ValueOf(text)
	case protoreflect.BytesKind:
		return protoreflect.ValueOf([]byte(text))
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return protoreflect.ValueOf(int32(bits))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return protoreflect.ValueOf(uint32(bits))
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		return protoreflect.ValueOf(int64(bits))
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return protoreflect.ValueOf(bits)
	case protoreflect.FloatKind:
		return protoreflect.ValueOf(float32(float))
	case protoreflect.DoubleKind:
		return protoreflect.ValueOf(float)
	case protoreflect.EnumKind:
		if f.Enum().Name() == "NullValue" {
			return blank
		}
		return protoreflect.ValueOfEnum(pick[protoreflect.EnumNumber](r, 0, 1, unnamed))
	}
	fill(r, blank.Message(), depth-1)
	return blank
}
