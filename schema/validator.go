package schema

import (
	"errors"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/schema/internal/report"
)

// A validation gives the outermost structs of a value to the validators, which look inside them as they see fit.
type validation struct {
	report.List
	validators []func(any) error
}

func (c *validation) visit(n *node, v reflect.Value) {
	switch n.kind {
	case kindPointer:
		if !v.IsNil() {
			c.visit(n.elem, v.Elem())
		}
	case kindRef, kindCustom:
		c.visit(n.elem, v)
	case kindMapped:
		if n.adapter.null != nil { // it only adds null
			if w, _ := n.adapter.to(v); w.IsValid() {
				c.visit(n.elem, w)
			}
		} else {
			c.judge(n, reflect.Indirect(v))
		}
	case kindUnion:
		if member, held := n.union.memberOf(v); member != nil {
			c.visit(member, held)
		}
	case kindSlice, kindArray, kindMap:
		for key, element := range v.Seq2() {
			if n.kind == kindMap {
				text, _ := encode(nil, n.key, key, foreignSchema)
				c.Enter(asText(text))
			} else {
				c.EnterIndex(int(key.Int()))
			}
			c.visit(n.elem, element)
			c.Leave()
		}
	case kindStruct, kindCodec, kindJSON, kindText:
		c.judge(n, v)
	}
}

// judge gives v to the validators, if it is a struct other than a time.
func (c *validation) judge(n *node, v reflect.Value) {
	if v.Kind() != reflect.Struct || v.Type().ConvertibleTo(reflect.TypeFor[time.Time]()) {
		return
	}
	for i := 0; i < len(c.validators) && !c.Full(); i++ {
		if err := c.validators[i](pointerTo(v)); err != nil {
			c.explain(n, err)
		}
	}
}

// A brokenRule is one element of go-playground/validator's error.
type brokenRule interface {
	StructNamespace() string
	Tag() string
	Param() string
}

func (c *validation) explain(n *node, err error) {
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		if list := reflect.ValueOf(cause); list.Kind() == reflect.Slice && list.Len() > 0 && list.Type().Elem().Implements(reflect.TypeFor[brokenRule]()) {
			for _, element := range list.Seq2() {
				rule := element.Interface().(brokenRule)
				c.at(n, strings.TrimPrefix(rule.StructNamespace(), n.typ.Name()+"."), "breaks the rule "+strings.TrimSuffix(rule.Tag()+"="+rule.Param(), "="))
			}
			return
		}
	}
	c.Addf("%v", err)
}

// at reports a problem at a path of Go names, such as Lines[2].SKU, under the names that JSON has for them.
func (c *validation) at(n *node, path, problem string) {
	if path = strings.TrimPrefix(path, "."); path == "" || n == nil {
		c.Addf("%s", problem)
		return
	}
	for n.elem != nil && n.kind != kindSlice && n.kind != kindArray && n.kind != kindMap {
		n = n.elem
	}
	if inside, indexed := strings.CutPrefix(path, "["); indexed {
		key, rest, _ := strings.Cut(inside, "]")
		if i, err := strconv.Atoi(key); err == nil && n.kind != kindMap {
			c.EnterIndex(i)
		} else {
			c.EnterKey(rawjson.Quote(nil, key))
		}
		defer c.Leave()
		c.at(n.elem, rest, problem)
		return
	}
	end := strings.IndexAny(path+".", ".[")
	if f := n.fieldCalled(path[:end]); f != nil { // else it is an embedded struct
		c.Enter(f.name)
		defer c.Leave()
		n = f.node
	}
	c.at(n, path[end:], problem)
}

// fieldCalled returns the field of a struct, or of any member of a union, that has a Go name.
func (n *node) fieldCalled(goName string) *field {
	structs := []*node{n}
	if n.kind == kindUnion {
		structs = n.union.members
	}
	for _, s := range structs {
		for i := 0; s.object != nil && i < len(s.object.fields); i++ {
			if s.object.fields[i].goName == goName {
				return &s.object.fields[i]
			}
		}
	}
	return nil
}
