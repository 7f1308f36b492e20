package bind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	mcp "github.com/mcpfunc/mcpfunc/context"
	"github.com/mcpfunc/mcpfunc/internal/source"
)

// A role says who fills a parameter.
type role uint8

const (
	roleArgument role = iota
	roleContext
	roleStandardContext
	roleServer
	roleDep
	roleOptions // variadic funcs or interfaces, such as ...grpc.CallOption, of which none is given
)

var (
	errorType   = reflect.TypeFor[error]()
	cleanupType = reflect.TypeFor[func(error) error]()
)

func (b *Binder) roleOf(t reflect.Type) role {
	switch {
	case t == reflect.TypeFor[*mcp.Context]():
		return roleContext
	case t == reflect.TypeFor[context.Context]():
		return roleStandardContext
	case t == b.Server.Type():
		return roleServer
	case b.IsDep(t):
		return roleDep
	}
	return roleArgument
}

func (b *Binder) isOption(t reflect.Type) bool {
	return !b.Types.IsMapped(t) && (t.Kind() == reflect.Func || t.Kind() == reflect.Interface && t.NumMethod() > 0 && !b.Types.IsUnion(t))
}

type parameter struct {
	role     role
	typ      reflect.Type
	provided reflect.Type // the T of a Dep[T]
	name     string       // as callers know it; empty until it is named
	goName   string       // empty without the source
	unsure   bool         // goName is from a generated file, and may now be another parameter's
	doc      *source.Doc
}

// A function is a user's func, with its signature read.
type function struct {
	value            reflect.Value
	snakeName, label string
	doc              *source.Func // nil without the source
	doubt            error        // why doc is nil, if the source is unclear; an error only where doc is needed
	parameters       []parameter
	arguments        []*parameter // those that the caller fills
	whole            bool         // the only argument holds all the caller's

	result               reflect.Type // nil if it returns at most an error
	hasCleanup, hasError bool
}

func (b *Binder) newFunction(fn any, index *source.Index) (*function, error) {
	f := &function{value: reflect.ValueOf(fn)}
	if f.value.Kind() != reflect.Func || f.value.IsNil() {
		return nil, fmt.Errorf("got %T where a func that is not nil belongs; pass the func itself, without calling it", fn)
	}
	var name string
	name, f.label = source.Name(f.value)
	f.snakeName = source.SnakeCase(name)
	f.doc, f.doubt = index.Func(f.value)
	t := f.value.Type()
	f.parameters = make([]parameter, t.NumIn())
	for i := range f.parameters {
		p := &f.parameters[i]
		p.typ, p.role = t.In(i), b.roleOf(t.In(i))
		if t.IsVariadic() && i == t.NumIn()-1 && b.isOption(p.typ.Elem()) {
			p.role = roleOptions
		}
		if f.doc != nil {
			p.goName, p.doc = f.doc.Params[i].Name, f.doc.Params[i].Doc
			p.unsure = slices.Contains(f.doc.Unsure, i)
		}
		switch p.role {
		case roleArgument:
			f.arguments = append(f.arguments, p)
		case roleDep:
			p.provided = p.typ.Field(0).Type
		}
	}
	return f, nil
}

func (f *function) docOrZero() *source.Func { return cmp.Or(f.doc, new(source.Func)) }

// reachesOut reports whether the func, or a provider of it, can get at the Context.
func (f *function) reachesOut() bool {
	return slices.ContainsFunc(f.parameters, func(p parameter) bool { return p.role != roleArgument && p.role != roleServer })
}

// readResults accepts T, (T, error), error and nothing; from a provider, (T, cleanup, error) too.
func (f *function) readResults(provides bool) error {
	results := slices.Collect(f.value.Type().Outs())
	if f.hasError = len(results) > 0 && results[len(results)-1] == errorType; f.hasError {
		results = results[:len(results)-1]
	}
	if f.hasCleanup = provides && f.hasError && len(results) == 2 && results[1] == cleanupType; f.hasCleanup {
		results = results[:1]
	}
	switch {
	case provides && len(results) != 1:
		return errors.New("it must return T, (T, error) or (T, func(error) error, error)")
	case len(results) > 1 && indirect(results[0]).Name() == "CallToolResult":
		return errors.New("it is a handler for another MCP library; take a struct of arguments, with no request, and return (T, error)")
	case len(results) == 2 && results[1].Implements(errorType):
		return fmt.Errorf("it returns a %v, where a nil one would not be a nil error; declare that result as error, or wrap the func", results[1])
	case len(results) == 2 && results[1].Kind() == reflect.Bool:
		return errors.New("its bool could mean anything; return (T, error), with server.ErrNotFound if that is the meaning, or put both values in a struct")
	case len(results) > 1:
		return errors.New("it must return T, (T, error), error or nothing; put several values in a struct")
	case len(results) == 0:
		return nil
	case !provides && results[0].Implements(errorType) && (!f.hasError || results[0] == errorType):
		return fmt.Errorf("it returns a %v as its value; declare that result as error, and put it last", results[0])
	}
	f.result = results[0]
	return nil
}

// nameArguments takes the names from server.Params, or else from the source. It leaves empty those that neither has.
func (f *function) nameArguments(given []string) error {
	if given == nil && len(f.arguments) > 0 && f.doubt != nil {
		return f.doubt
	}
	if given != nil && len(given) != len(f.arguments) {
		return fmt.Errorf("server.Params gives %d names, but it has %d arguments; name each in order, and leave out the Context and Deps", len(given), len(f.arguments))
	}
	for i, p := range f.arguments {
		if given != nil {
			p.name = given[i]
		} else if p.goName != "_" {
			p.name = source.SnakeCase(p.goName)
		}
		if p.name != "" && slices.ContainsFunc(f.arguments[:i], func(other *parameter) bool { return other.name == p.name }) {
			return fmt.Errorf("two arguments are named %q; rename one", p.name)
		}
	}
	return f.checkUnsure(given != nil)
}

// checkUnsure refuses the names that a stale generated file could have swapped. Where
// server.Params gave the names, the file must not have them in another order.
func (f *function) checkUnsure(given bool) error {
	for i, p := range f.arguments {
		if !p.unsure || p.name == "" {
			continue
		}
		if !given {
			return fmt.Errorf("a generated file cannot prove that argument %d (%v) is still %q, since it could change places with another parameter unnoticed; "+
				"take a struct, give each parameter a type of its own, name the arguments with server.Params, or embed the func's file for server.WithSource", i+1, p.typ, p.goName)
		}
		if j := slices.IndexFunc(f.arguments, func(other *parameter) bool {
			return other != p && other.unsure && source.SnakeCase(other.goName) == source.SnakeCase(p.name)
		}); j >= 0 {
			return fmt.Errorf("server.Params has %q as argument %d, and the generated file has it as argument %d; run go generate, and give Params the func's own order", p.name, i+1, j+1)
		}
	}
	return nil
}

func (f *function) errUnnamed(p *parameter) error {
	position := 1 + slices.Index(f.arguments, p)
	if f.doc != nil {
		return fmt.Errorf(`argument %d (%v) has no name; give the parameter one, or use server.Params("...")`, position, p.typ)
	}
	return fmt.Errorf(`reflection cannot see the name of argument %d (%v); embed the file that declares the func and pass it to server.WithSource, give its package to mcpfunc docs, or name it with server.Params("...")`,
		position, p.typ)
}

// call calls the func, and sorts its results.
func (f *function) call(in []reflect.Value) (value reflect.Value, cleanup func(error) error, err error) {
	var out []reflect.Value
	if f.value.Type().IsVariadic() {
		out = f.value.CallSlice(in)
	} else {
		out = f.value.Call(in)
	}
	if f.hasError && !out[len(out)-1].IsNil() {
		return value, nil, out[len(out)-1].Interface().(error)
	}
	if f.result != nil {
		value = out[0]
	}
	if f.hasCleanup {
		cleanup = out[1].Interface().(func(error) error)
	}
	return value, cleanup, nil
}
