package schema

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// An object is the plan for the fields of a struct.
type object struct {
	fields []field
	names  []string
	byName map[string]int
	groups []group // of which one, or any, must be given whole
}

type field struct {
	name        string
	goName      string
	key         []byte // `"name":`
	index       []int
	description string // from a tag

	omitEmpty, omitZero bool
	behindPointer       bool // it is promoted through an embedded pointer

	slot
}

// A slot says what a field takes.
type slot struct {
	node     *node
	required bool
	fallback []byte        // the default as JSON, or nil
	preset   reflect.Value // the default, if values may share it
	groups   []setting     // its oneof_required and anyof_required tags
}

// A group is the fields that share a oneof_required or anyof_required tag.
type group struct {
	setting
	names []string
}

// join puts a field in the groups that its tags name.
func (o *object) join(f field) {
	for _, tag := range f.groups {
		if at := slices.IndexFunc(o.groups, func(g group) bool { return g.setting == tag }); at >= 0 {
			o.groups[at].names = append(o.groups[at].names, f.name)
		} else {
			o.groups = append(o.groups, group{tag, []string{f.name}})
		}
	}
}

func (o *object) add(f field) {
	if o.byName == nil {
		o.byName = map[string]int{}
	}
	f.key = append(rawjson.Quote(make([]byte, 0, len(f.name)+len(`"":`)), f.name), ':')
	o.byName[f.name] = len(o.fields)
	o.fields, o.names = append(o.fields, f), append(o.names, f.name)
}

// buildStruct plans the fields of a struct, after any that come first.
func (p *planner) buildStruct(n *node, first ...field) error {
	if err := cmp.Or(p.refuseEmbeddedMapping(n.typ), p.refuseSealed(n.typ)); err != nil {
		return err
	}
	for f := range n.typ.Fields() {
		if err := checkSyntax(f.Tag); err != nil && embeddedStruct(f) != nil && !p.underDocument { // planField checks the rest
			return inField(f.Name, err)
		}
	}
	members := visibleMembers(n.typ)
	n.object = &object{fields: make([]field, 0, len(members)), names: make([]string, 0, len(members))}
	for _, f := range first {
		n.object.add(f)
	}
	for _, m := range members {
		f, err := p.planField(n.typ, m)
		if err != nil {
			return inField(m.Name, err)
		}
		n.object.add(f)
		n.inherit(f.node)
		n.object.join(f)
	}
	return nil
}

// refuseEmbeddedMapping refuses a struct that would spread out the fields of a type that travels as another.
func (p *planner) refuseEmbeddedMapping(t reflect.Type) error {
	seen := map[reflect.Type]bool{}
	for level := []member{{StructField: reflect.StructField{Type: t}}}; len(level) > 0 && len(p.types.mapped) > 0; {
		_, level = expand(level, seen)
		for _, m := range level {
			if p.types.IsMapped(m.Type) || p.types.IsMapped(reflect.PointerTo(m.Type)) {
				return fmt.Errorf("%v embeds %v, whose mapping would be passed over; give that field a json name, or map %[1]v too", t, m.Type)
			}
		}
	}
	return nil
}

// isSealed reports whether a struct has state, and all of it is unexported.
func isSealed(t reflect.Type) bool {
	for f := range t.Fields() {
		if f.IsExported() && !f.Anonymous {
			return false
		}
	}
	return t.Size() > 0 && !slices.ContainsFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
		return f.IsExported() && (!f.Anonymous || embeddedStruct(f) == nil || !plainTypes.IsObject(f.Type))
	})
}

// refuseSealed refuses a struct whose state JSON cannot reach.
func (p *planner) refuseSealed(t reflect.Type) error {
	switch {
	case t.ConvertibleTo(reflect.TypeFor[time.Time]()):
		return fmt.Errorf("%v has none of the methods of time.Time, so JSON cannot carry it; use time.Time, or declare it as struct{ time.Time }", t)
	case p.dir == reading:
		return refuseDependency(t)
	case isSealed(t):
		return fmt.Errorf(`%v has no exported fields, so it would be written as {}; export its fields, give it a MarshalText or MarshalJSON method or a server.WithType, or tag the field json:"-"`, t)
	}
	return nil
}

// refuseDependency refuses a struct that is sealed, or that embeds a pointer to a sealed one.
func refuseDependency(t reflect.Type) error {
	if isSealed(t) {
		return sealedError(t)
	}
	for f := range t.Fields() {
		if inner := embeddedStruct(f); inner != nil && inner != f.Type && f.Tag.Get("json") != "-" && isSealed(inner) {
			return inField(f.Name, sealedError(inner))
		}
	}
	return nil
}

func sealedError(t reflect.Type) error {
	return fmt.Errorf("%v has no exported fields, so no caller can fill it; export its fields, map it with server.WithType or, if it is a dependency, take a server.Dep[*%[1]v]", t)
}

func (p *planner) planField(outer reflect.Type, m member) (f field, err error) {
	switch {
	case !m.IsExported():
		return f, errors.New("an embedded type with a json name must be exported")
	case m.behindHiddenPointer && p.dir == reading:
		return f, errors.New("it is promoted through a pointer to an unexported type, which cannot be set; embed the struct by value")
	}
	if err := checkSyntax(m.Tag); err != nil && !p.underDocument {
		return f, err
	}
	f = field{name: m.jsonName, goName: m.Name, index: m.Index, behindPointer: m.behindPointer}
	if f.node, err = p.plan(m.Type); err != nil {
		return f, err
	}
	for option := range strings.SplitSeq(m.options, ",") {
		switch option {
		case "omitempty":
			f.omitEmpty = true
		case "omitzero":
			f.omitZero = true
		case "string":
			if f.node, err = withStringOption(f.node); err != nil {
				return f, err
			}
		}
	}
	f.omitZero = f.omitZero || isOwnNullable(m.Type)
	f.required = !f.omitEmpty && !f.omitZero && !m.behindPointer && m.Type.Kind() != reflect.Pointer
	if p.dir == reading && (p.types.RequiredByTag || f.node.optional || f.node.carrier().hasEmptyChoice()) {
		f.required = false
	}
	if p.underDocument {
		return f, nil
	}
	if f.node, f.description, err = p.readFieldHooks(declarer(outer, m.Index), f); err != nil {
		return f, err
	}
	if supplied := literal(f.node.pointee().keywords.Default); supplied != nil {
		f.fallback, f.required = supplied, false
	}
	f.description = cmp.Or(m.Tag.Get("doc"), f.description, m.Tag.Get("jsonschema_description"))
	f.slot, err = p.tagged(f.slot, m.Tag)
	return f, err
}

// declarer returns the struct that declares the field of t at an index.
func declarer(t reflect.Type, index []int) reflect.Type {
	if len(index) > 1 {
		return indirect(t.FieldByIndex(index[:len(index)-1]).Type)
	}
	return t
}

// withStringOption applies ",string", which only affects a scalar or a pointer to one.
func withStringOption(n *node) (*node, error) {
	switch {
	case n.kind.isPlainScalar():
		return quoted(n)
	case n.kind == kindPointer && n.elem.kind.isPlainScalar():
		elem, err := quoted(n.elem)
		return new(*n).holding(elem), err
	}
	return n, nil
}

// A member is a field of a struct, or of a struct that it embeds.
type member struct {
	reflect.StructField // Index starts at the outer struct

	jsonName, options string
	tagged            bool

	behindPointer, behindHiddenPointer bool
}

// visibleMembers lists the members that encoding/json sees, in its order.
func visibleMembers(t reflect.Type) []member {
	var visible []member
	taken, seen := map[string]bool{}, map[reflect.Type]bool{}
	for level := []member{{StructField: reflect.StructField{Type: t}}}; len(level) > 0; {
		var found []member
		found, level = expand(level, seen)
		// A name belongs to the shallowest level that has it, and there to one clear winner.
		for i, m := range found {
			if !taken[m.jsonName] && !contested(found, i) {
				visible = append(visible, m)
			}
		}
		if len(level) > 0 {
			for _, m := range found {
				taken[m.jsonName] = true
			}
		}
	}
	slices.SortFunc(visible, func(a, b member) int { return slices.Compare(a.Index, b.Index) })
	return visible
}

func contested(level []member, i int) bool {
	for j := range level {
		if j != i && level[j].jsonName == level[i].jsonName && (level[j].tagged || !level[i].tagged) {
			return true
		}
	}
	return false
}

// expand lists the members of one level of structs, and the structs of the next.
func expand(level []member, seen map[reflect.Type]bool) (found, next []member) {
	level = slices.DeleteFunc(level, func(outer member) bool { return seen[outer.Type] })
	for _, outer := range level {
		again := seen[outer.Type] // embedded twice on this level, so its members cancel out
		seen[outer.Type] = true
		found = slices.Grow(found, outer.Type.NumField())
		for i := range outer.Type.NumField() {
			m, ok := memberOf(outer, i)
			switch inner := embeddedStruct(m.StructField); {
			case !ok:
			case inner == nil || m.tagged:
				found = append(found, m)
			case !again:
				if m.Type != inner {
					m.behindPointer, m.behindHiddenPointer = true, m.behindHiddenPointer || !m.IsExported()
				}
				m.Type = inner
				next = append(next, m)
			}
		}
	}
	return found, next
}

// memberOf returns field i of outer, and whether JSON may see it.
func memberOf(outer member, i int) (member, bool) {
	m := outer
	m.StructField = outer.Type.Field(i)
	m.Index = append(slices.Clip(outer.Index), i)
	tag := m.Tag.Get("json")
	name, options, _ := strings.Cut(tag, ",")
	if strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
	}) {
		name = ""
	}
	m.jsonName, m.options, m.tagged = cmp.Or(name, m.Name), options, name != ""
	hidden := tag == "-" || m.Tag.Get("jsonschema") == "-"
	return m, !hidden && (m.IsExported() || embeddedStruct(m.StructField) != nil)
}

// embeddedStruct returns the struct that f embeds, by value or by pointer, or nil.
func embeddedStruct(f reflect.StructField) reflect.Type {
	if f.Anonymous && indirect(f.Type).Kind() == reflect.Struct {
		return indirect(f.Type)
	}
	return nil
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
