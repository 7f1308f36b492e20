package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
)

// A node is the plan for one Go type in one place. The published schema, the
// decoder and the encoder all follow it. A finished node never changes.
type node struct {
	kind   kind
	typ    reflect.Type
	elem   *node        // what a pointer, slice, array, map, quoted, mapped, ref or custom node holds
	key    *node        // of a map
	object *object      // of a struct
	rules  *rules       // enforces keywords; nil if they constrain nothing
	shape  *loose.Shape // converts input for a custom node

	adapter *adapter // of a mapped node
	union   *union
	codec   *plannedCodec
	types   *Types // of an any, for what it turns out to hold

	nullable  bool // null is one of its values
	optional  bool // as an argument's field, it may be left out
	recursive bool // it is or holds a ref
	opaque    bool // it is or holds a type that marshals itself
	respelled bool // it is or holds a type whose JSON a setting changes

	labels []string // of the enum values, for forms
	// keywords leaves out the schemas of elem, key and object, except in a
	// custom node, where it is the whole schema. Its values are json.RawMessage.
	keywords jsonschema.Schema
}

// holding sets what n holds, and returns n.
func (n *node) holding(elem *node) *node {
	n.elem = elem
	n.inherit(elem)
	return n
}

func (n *node) inherit(part *node) {
	n.recursive = n.recursive || part.recursive
	n.opaque = n.opaque || part.opaque
	n.respelled = n.respelled || part.respelled
}

// pointee returns the node behind any pointers.
func (n *node) pointee() *node {
	for n.kind == kindPointer {
		n = n.elem
	}
	return n
}

// resolved returns the node behind any pointers and refs.
func (n *node) resolved() *node {
	for n.kind == kindPointer || n.kind == kindRef {
		n = n.elem
	}
	return n
}

// carrier returns the node that gives n its JSON type.
func (n *node) carrier() *node {
	for n.kind == kindPointer || n.kind == kindRef || n.kind == kindMapped {
		n = n.elem
	}
	return n
}

// compile makes the rules match the keywords.
func (n *node) compile() (err error) {
	if n.kind == kindCustom || constrains(&n.keywords) {
		n.rules, err = compileRules(&n.keywords)
	}
	if n.kind == kindCustom && err == nil {
		n.shape = n.rules.shape()
	}
	return err
}

// A planMode says which of a type's plans is meant.
type planMode struct {
	dir direction
	// underDocument leaves out the tags and the methods that describe a type, since a Document has replaced them.
	underDocument bool
}

type planKey struct {
	planMode
	typ reflect.Type
}

// planOf returns the cached plan of t. Plans hold no comments, so they serve every Source.
func planOf(t reflect.Type, dir direction, o Options) (n *node, err error) {
	key, types := planKey{planMode{dir, o.Document != nil}, t}, o.Types.orPlain()
	if cached, ok := types.plans.Load(key); ok {
		return cached.(*node), nil
	}
	p := planner{planMode: key.planMode, types: types, named: map[reflect.Type]*namedPlan{}}
	if n, err = p.plan(t); err == nil && n.recursive {
		types.plans.Store(key, n) // any cycles in it are complete by now
	}
	return n, err
}

// A planner builds the plan of one type.
type planner struct {
	planMode
	types *Types
	named map[reflect.Type]*namedPlan
}

type namedPlan struct {
	node       *node
	done, ring bool // ring: it was reached again before it was done
}

// plan returns a node that may be shared: copy it before changing it.
func (p *planner) plan(t reflect.Type) (*node, error) {
	// Cycles are planned afresh, so that where a $ref falls does not depend on what came before.
	if cached, ok := p.types.plans.Load(planKey{p.planMode, t}); ok && !cached.(*node).recursive {
		return cached.(*node), nil
	}
	entry := p.named[t]
	if entry == nil {
		entry = &namedPlan{node: new(node)}
		if t.Name() != "" || p.types.builders[t] != nil {
			p.named[t] = entry
		}
		if err := p.build(entry.node, t); err != nil {
			return nil, err
		}
		if entry.done = true; !entry.node.recursive {
			p.types.plans.Store(planKey{p.planMode, t}, entry.node)
		}
	}
	if entry.ring = entry.ring || !entry.done; entry.ring {
		return &node{kind: kindRef, typ: t, elem: entry.node, recursive: true,
			nullable: entry.node.nullable, optional: entry.node.optional, respelled: entry.node.respelled}, nil
	}
	return entry.node, nil
}

func (p *planner) build(n *node, t reflect.Type) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a method of %v panicked on the zero value: %v", t, cause)
		}
	}()
	k := kindOf(t, p.dir)
	if k == kindBytes {
		if choices, _ := enumOf(t.Elem()); choices.IsValid() || p.types.builders[t.Elem()] != nil {
			k = kindSlice
		}
	}
	n.start(t, k)
	if build := p.types.builders[t]; build != nil {
		err := build(p, n)
		n.respelled = n.respelled || n.kind == kindMapped || n.kind == kindUnion
		return err
	}
	if codec := p.types.codecOf(t); codec != nil {
		return p.buildCodec(n, codec)
	}
	if isWrapper, err := p.buildWrapper(n); isWrapper {
		return err
	}
	values, err := enumOf(t)
	if err != nil {
		return err
	}
	return p.buildPlain(n, values)
}

// buildPlain plans a type by its kind and its methods. values is the zero Value, or a slice of the only ones allowed.
func (p *planner) buildPlain(n *node, values reflect.Value) (err error) {
	if err := p.refuseUncarried(n); err != nil {
		return err
	}
	switch n.kind {
	case kindAny:
		n.types = p.types
	case kindText:
		if s := scalarSchema(probe(reflect.New(n.typ)), "uuid"); s != nil {
			n.keywords.Format = s.Format
		}
	case kindStruct:
		err = p.buildStruct(n)
	case kindPointer, kindSlice, kindArray, kindMap:
		err = p.buildContainer(n)
	}
	if err == nil {
		err = n.listChoices(values)
	}
	if p.noteNull(n); err == nil && !p.underDocument {
		err = p.readHooks(n)
	}
	if err != nil {
		return err
	}
	return p.compile(n)
}

// refuseUncarried refuses a type that JSON would lose, or would carry as something else.
func (p *planner) refuseUncarried(n *node) error {
	switch t := n.typ; {
	case isForeign(t):
		return fmt.Errorf("%v belongs to another MCP library, and would be sent as plain data; "+
			"for a result, return your own value or the type of package protocol that matches it; for a request, take a struct of arguments and a *server.Context", t)
	case n.kind == kindUnsupported && t.Kind() == reflect.Func && (t.CanSeq() || t.CanSeq2()):
		return fmt.Errorf("JSON cannot carry the iterator %v; collect it into a slice or a map", t)
	case n.kind == kindUnsupported:
		return fmt.Errorf(`JSON cannot carry %v; use another type, or tag the field json:"-"`, t)
	case n.kind == kindJSON || n.kind == kindText:
		return refuseLostFields(t, p.dir)
	case n.kind != kindAny:
	case p.dir == reading && t.NumMethod() > 0:
		return &interfaceError{typ: t, dependency: t}
	case t.Implements(reflect.TypeFor[json.Marshaler]()):
	case t.Implements(reflect.TypeFor[error]()):
		return fmt.Errorf("most values of %v would be written as {}; use a string that holds the message", t)
	case t.Implements(reflect.TypeFor[io.Reader]()):
		return fmt.Errorf("%v would be written as its fields, not as what it reads; read it, and return a string or a []byte", t)
	}
	return nil
}

// compile finishes a node whose keywords are its own to change.
func (p *planner) compile(n *node) error {
	if p.dir == writing && !isPortableFormat(n.keywords.Format) {
		n.keywords.Format = ""
	}
	return n.compile()
}

// start gives n what its kind alone implies.
func (n *node) start(t reflect.Type, k kind) {
	n.typ, n.kind, n.keywords.Type = t, k, k.jsonType()
	switch k {
	case kindTime:
		n.keywords.Format = "date-time"
	case kindURL:
		n.keywords.Format = "uri"
	case kindBytes:
		n.keywords.ContentEncoding = "base64"
	case kindArray:
		n.keywords.MinItems, n.keywords.MaxItems = new(uint64(t.Len())), new(uint64(t.Len()))
	case kindText, kindJSON:
		n.opaque = true
	}
}

func (p *planner) buildContainer(n *node) error {
	if n.kind == kindPointer && n.typ.Name() != "" {
		return fmt.Errorf("%v is a named pointer type; use a plain pointer", n.typ)
	}
	elem, err := p.plan(n.typ.Elem())
	if err != nil {
		if inner, ok := errors.AsType[*interfaceError](err); ok && n.kind == kindPointer && n.typ.Elem().Name() != "" {
			inner.dependency = n.typ
		}
		return err
	}
	if n.kind == kindPointer {
		n.nullable = elem.nullable
	} else if elem.kind == kindPointer { // here nil is a value, and not the want of one
		elem = new(*elem)
		elem.nullable = true
	}
	if n.holding(elem).kind != kindMap {
		return nil
	}
	if n.key, err = p.planMapKey(n.typ.Key()); err != nil {
		return err
	}
	n.inherit(n.key)
	return nil
}

// planMapKey plans a map's key, which is always a JSON string.
func (p *planner) planMapKey(t reflect.Type) (n *node, err error) {
	k := underlyingKind(t)
	if hasTextMethod(t, p.dir) && (k != kindString || p.dir == reading) {
		k = kindText
	}
	if p.types.builders[t] != nil {
		if n, err = p.plan(t); err != nil || n.carrier().keywords.Type == "string" && !n.nullable {
			return n, err
		}
		k = n.kind
	}
	if k != kindString && k != kindText && k != kindInt && k != kindUint {
		return nil, fmt.Errorf("JSON cannot use %v as a map key; use a string, an integer or a type with text methods", t)
	}
	if n == nil {
		n = new(node)
		n.start(t, k)
		values, err := enumOf(t)
		if err := errors.Join(err, n.listChoices(values), n.compile()); err != nil {
			return nil, err
		}
	}
	if k == kindInt || k == kindUint {
		return quoted(n)
	}
	return n, nil
}

// quoted returns the plan for a plain scalar that travels inside a string.
func quoted(scalar *node) (*node, error) {
	n := &node{labels: scalar.labels}
	n.start(scalar.typ, kindQuoted)
	for _, value := range scalar.keywords.Enum {
		n.keywords.Enum = append(n.keywords.Enum, quotedLiteral(string(literal(value))))
	}
	switch {
	case n.keywords.Enum != nil:
	case scalar.kind == kindBool:
		n.keywords.Enum = []any{quotedLiteral("true"), quotedLiteral("false")}
	case scalar.kind == kindInt:
		n.keywords.Pattern = `^(0|-?[1-9][0-9]*)$`
	case scalar.kind == kindUint:
		n.keywords.Pattern = `^(0|[1-9][0-9]*)$`
	case scalar.kind == kindString:
		n.keywords.Pattern = `^".*"$`
	default:
		n.keywords.Pattern = `^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`
	}
	return n.holding(scalar), n.compile()
}

// An interfaceError refuses an interface as input.
type interfaceError struct {
	typ        reflect.Type
	dependency reflect.Type // the outermost pointer to a named type that holds typ, or else typ
}

func (e *interfaceError) Error() string {
	return fmt.Sprintf("JSON cannot fill the interface %v; use a concrete type, list its members with server.WithUnion or, if %v is a dependency, take a server.Dep[%[2]v]", e.typ, e.dependency)
}

// A fieldError is a registration error at a path of Go field names.
type fieldError struct {
	path []string
	err  error
}

func (e *fieldError) Error() string {
	return fmt.Sprintf("field %s: %v", strings.Join(e.path, "."), e.err)
}

func (e *fieldError) Unwrap() error { return e.err }

// inField places err under the field called name.
func inField(name string, err error) error {
	if inner, ok := errors.AsType[*fieldError](err); ok {
		return &fieldError{append([]string{name}, inner.path...), inner.err}
	}
	return &fieldError{[]string{name}, err}
}
