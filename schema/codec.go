package schema

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
)

// A Codec carries one type that has an encoding and a description of its own, such as a protobuf message.
type Codec struct {
	// Input is the schema of what Unmarshal reads, and Output that of all that Marshal writes. Each may refer to its own
	// Definitions, as "#/$defs/NAME". Those of several Codecs are published together, so a name must have one meaning.
	Input, Output *jsonschema.Schema
	// Marshal is given a pointer to the value.
	Marshal func(pointer any) ([]byte, error)
	// Unmarshal sets the whole value, and is the judge of input. What it refuses is converted
	// as Input guides, and tried again. Input then explains a refusal, if it can.
	Unmarshal func(data []byte, pointer any) error
}

func (ts *Types) codecOf(t reflect.Type) *Codec {
	for _, find := range ts.Codecs {
		if codec := find(t); codec != nil {
			return codec
		}
	}
	return nil
}

// A plannedCodec has what it takes to convert and explain, made when that is first needed.
type plannedCodec struct {
	*Codec
	guide func() (*rules, *loose.Shape)
}

func (p *planner) buildCodec(n *node, c *Codec) error {
	if c.Input == nil || c.Output == nil || c.Marshal == nil || c.Unmarshal == nil {
		return errors.New("a Codec needs both of its schemas and both of its funcs")
	}
	given := c.Input
	if p.dir == writing {
		given = c.Output
	}
	s, err := p.adopt(given, true)
	if err != nil {
		return fmt.Errorf("the Codec of %v: %w", n.typ, err)
	}
	*n = node{kind: kindCodec, typ: n.typ, keywords: *s, opaque: true, respelled: true, codec: &plannedCodec{c, sync.OnceValues(func() (*rules, *loose.Shape) {
		r, _ := compileRules(s) // without them, a refusal is in the Codec's own words
		return r, r.shape()
	})}}
	return nil
}

func (d *decoder) withCodec(c *plannedCodec, value []byte, v reflect.Value) {
	const mostExplained = 32 // levels, since the rules read each again
	if c.Unmarshal(value, v.Addr().Interface()) == nil {
		if bytes.Contains(value, []byte("e+")) { // it may have taken an integer that has lost digits
			_, shape := c.guide()
			shape.Conform(value, true, &d.List)
		}
		return
	}
	r, shape := c.guide()
	before := d.Len()
	value = shape.Conform(value, d.readOnly, &d.List)
	err := c.Unmarshal(value, v.Addr().Interface())
	if err != nil && d.Len() == before && !rawjson.DeeperThan(value, mostExplained) {
		r.check(&d.List, value)
	}
	if err != nil && d.Len() == before {
		d.refused(value, err)
	}
}
