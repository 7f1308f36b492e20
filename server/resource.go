package server

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/uritemplate"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
)

// Resource registers a func that is read at a URI, or at the URIs of a template
// such as "books://{isbn}", whose variables are its arguments. It is for start-up:
// it panics on a signature that cannot be served and on a URI that is taken.
//
// A string result is text and a []byte is a blob. Contents, content blocks and a
// protocol.ReadResourceResult are sent as they are. Anything else is JSON, and
// a nil pointer is not found.
func (s *Server) Resource(uri string, fn any, options ...Option) {
	must(s.addResource(uri, fn, options, false))
}

// AddResource is [Server.Resource] for run time: it returns the error, replaces a namesake, and tells every listener.
func (s *Server) AddResource(uri string, fn any, options ...Option) error {
	return s.addResource(uri, fn, options, true)
}

// RemoveResource reports whether there was a resource of that URI or template.
func (s *Server) RemoveResource(uri string) bool {
	return s.remove(&s.resources, uri) || s.remove(&s.templates, uri)
}

func (s *Server) addResource(uri string, fn any, options []Option, replace bool) error {
	e, err := s.newEntry(kindResource, fn, options, func(e *entry) (err error) {
		e.key, e.name = uri, cmp.Or(e.name, e.fn.snakeName, uri)
		if e.template, err = uritemplate.Parse(uri); err != nil {
			return err
		}
		if before, _, _ := strings.Cut(uri, "/"); !strings.ContainsAny(before, ":{") {
			return fmt.Errorf(`%q has no scheme, which every URI needs; begin it with one, as in "books://{isbn}"`, uri)
		}
		if e.lister != nil && len(e.template.Vars()) == 0 {
			return errors.New("server.Listing is for a template, and a fixed URI is listed already; remove it")
		}
		return errors.Join(e.compileVariables(), e.compileContents())
	})
	if err != nil {
		return err
	}
	if len(e.template.Vars()) > 0 {
		return s.add(&s.templates, e, replace)
	}
	return s.add(&s.resources, e, replace)
}

// compileVariables pairs the template's variables with the func's arguments.
func (e *entry) compileVariables() error {
	e.bind, e.fields = e.bindVariables, map[string]schema.Field{}
	bound := map[string]bool{}
	for _, variable := range e.template.Vars() {
		field, ok := e.fieldCalled(variable.Name)
		switch {
		case !ok:
			return fmt.Errorf("%s has the variable %q, and the func's arguments are %v; add that one, or rename it", e.key, variable.Name, e.fieldNames())
		case bound[field.Name]:
			return fmt.Errorf("two variables of %s mean the argument %q; rename one", e.key, field.Name)
		case variable.Optional && field.Required:
			return fmt.Errorf("a URI may leave out %q, but that argument is required; make it a pointer, or give it a default", variable.Name)
		case variable.List && indirect(field.Type).Kind() != reflect.Slice:
			return fmt.Errorf("%q is a list of segments, and its argument is a %v; make it a slice, or use {+%s}", variable.Name, field.Type, variable.Name)
		}
		e.fields[variable.Name], bound[field.Name] = field, true
	}
	for _, field := range e.input.Fields() {
		if field.Required && !bound[field.Name] {
			return fmt.Errorf("nothing in %s fills the argument %q; add {%s} to it, or remove the argument", e.key, field.Name, field.Name)
		}
	}
	return nil
}

// matchResource finds the best resource that the caller can see, and sets c.Variables.
func (s *Server) matchResource(ctx *Context, c *call.Call) *entry {
	for e, values := range s.routes.Matches(c.Name) {
		if c.Variables = values; e.visibleTo(ctx, c) {
			return e
		}
	}
	return nil
}

func (e *entry) bindVariables(c *call.Call) (reflect.Value, error) {
	texts := make(map[string][]string, len(c.Variables))
	for _, value := range c.Variables {
		if value.Items != nil && isList(e.fields[value.Name].Type) && !strings.HasPrefix(value.Text, "[") {
			value.List, value.IsList = value.Items, true
		}
		if err := value.Unsafe(); err != nil && !e.allowUnsafe {
			return reflect.Value{}, call.Publicf("Invalid URI: %w", err)
		}
		if value.IsList {
			texts[e.fields[value.Name].Name] = value.List
		} else {
			texts[e.fields[value.Name].Name] = []string{value.Text}
		}
	}
	arguments, err := e.input.DecodeText(texts)
	return arguments, badArguments(err)
}

func isList(t reflect.Type) bool {
	t = indirect(t)
	return t.Kind() == reflect.Slice && !isBytes(t) && !encodesItself(t)
}

func (e *entry) compileContents() error {
	e.render = e.readResult
	switch t := e.fn.result; {
	case t == nil:
		return errNoResult
	case isText(t):
		e.mimeType = cmp.Or(e.mimeType, "text/plain")
	case isBytes(t):
		e.mimeType = cmp.Or(e.mimeType, "application/octet-stream")
	case isWhole[protocol.ReadResourceResult](t), holds[protocol.ResourceContents](t), holds[protocol.Content](t):
	default:
		e.mimeType = cmp.Or(e.mimeType, "application/json")
		if err := e.checkNotForAnother(); err != nil {
			return err
		}
		return e.newOutput()
	}
	return nil
}

func (e *entry) readResult(c *call.Call, v reflect.Value) (protocol.Result, error) {
	result, err := e.contentsOf(v)
	if errors.Is(err, schema.ErrNilResult) {
		return nil, call.NoResource(c.Name)
	}
	if err != nil {
		return nil, err
	}
	for i := range result.Contents {
		contents := &result.Contents[i]
		contents.URI, contents.MIMEType = cmp.Or(contents.URI, c.Name), cmp.Or(contents.MIMEType, e.mimeType)
	}
	if result.Cache = cmp.Or(result.Cache, e.cache); c.Personal() {
		result.Scope = protocol.CachePrivate
	}
	return &result, nil
}

// contentsOf returns a result whose Contents are its own to change.
func (e *entry) contentsOf(v reflect.Value) (result protocol.ReadResourceResult, err error) {
	switch t := v.Type(); {
	case e.output != nil:
		result.Contents = make([]protocol.ResourceContents, 1)
		result.Contents[0].Text, err = encodeWith(e.output.AppendBare, v)
	case t.Kind() == reflect.String:
		result.Contents = []protocol.ResourceContents{{Text: v.String()}}
	case isBytes(t):
		result.Contents = []protocol.ResourceContents{blob(v.Bytes(), "")}
	case holds[protocol.ResourceContents](t):
		result.Contents, err = collect[protocol.ResourceContents](v)
	case holds[protocol.Content](t):
		result.Contents, err = e.unblock(v)
	default:
		result, err = single[protocol.ReadResourceResult](v)
		result.Contents = slices.Clone(result.Contents)
	}
	return result, err
}

func blob(data []byte, mimeType string) protocol.ResourceContents {
	if data == nil {
		data = []byte{}
	}
	return protocol.ResourceContents{Blob: data, MIMEType: mimeType}
}

// unblock turns content blocks into a resource's contents.
func (e *entry) unblock(v reflect.Value) ([]protocol.ResourceContents, error) {
	blocks, err := collect[protocol.Content](v)
	if err != nil {
		return nil, err
	}
	contents := make([]protocol.ResourceContents, len(blocks))
	for i, block := range blocks {
		switch b := block.(type) {
		case protocol.TextContent:
			contents[i] = protocol.ResourceContents{Text: b.Text, MIMEType: cmp.Or(e.mimeType, "text/plain")}
		case protocol.ImageContent:
			contents[i] = blob(b.Data, cmp.Or(b.MIMEType, e.mimeType, http.DetectContentType(b.Data)))
		case protocol.AudioContent:
			contents[i] = blob(b.Data, cmp.Or(b.MIMEType, e.mimeType, http.DetectContentType(b.Data)))
		case protocol.EmbeddedResource:
			contents[i] = b.Resource
		default:
			return nil, fmt.Errorf("a resource cannot hold a %T", block)
		}
	}
	return contents, nil
}

func (e *entry) asResource() protocol.Resource {
	return protocol.Resource{
		URI: e.key, Name: e.name, Title: e.title, Description: e.description, MIMEType: e.mimeType,
		Annotations: e.annotations, Icons: e.icons, Meta: e.meta,
	}
}

func (e *entry) asTemplate() protocol.ResourceTemplate {
	return protocol.ResourceTemplate{
		URITemplate: e.key, Name: e.name, Title: e.title, Description: e.description, MIMEType: e.mimeType,
		Annotations: e.annotations, Icons: e.icons, Meta: e.meta,
	}
}
