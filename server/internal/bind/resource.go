package bind

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/uritemplate"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
)

// AsResource compiles the func as a resource or template.
func (h *Handler) AsResource(template *uritemplate.Template) error {
	return h.compile(func() error { return errors.Join(h.compileVariables(template), h.compileContents()) })
}

// compileVariables pairs the template's variables with the func's arguments.
func (h *Handler) compileVariables(template *uritemplate.Template) error {
	h.read, h.fields = h.readVariables, map[string]schema.Field{}
	if !h.options.AllowUnknown {
		h.read = func(r *call.Request) ([]byte, error) {
			if err := template.CheckQuery(r.Name); err != nil {
				return nil, call.Publicf("Invalid URI: %w", err)
			}
			return h.readVariables(r)
		}
	}
	bound := map[string]bool{}
	for _, variable := range template.Vars() {
		field, ok := h.fieldCalled(variable.Name)
		switch {
		case !ok:
			return fmt.Errorf("%s has the variable %q, and the func's arguments are %v; add that one, or rename it", template, variable.Name, h.fieldNames())
		case bound[field.Name]:
			return fmt.Errorf("two variables of %s mean the argument %q; rename one", template, field.Name)
		case variable.Optional && field.Required:
			return fmt.Errorf("a URI may leave out %q, but that argument is required; make it a pointer, or give it a default", variable.Name)
		case variable.List && field.Type != nil && indirect(field.Type).Kind() != reflect.Slice:
			return fmt.Errorf("%q is a list of segments, and its argument is a %v; make it a slice, or use {+%s}", variable.Name, field.Type, variable.Name)
		}
		h.fields[variable.Name], bound[field.Name] = field, true
	}
	for _, field := range h.input.Fields() {
		if field.Required && !bound[field.Name] {
			return fmt.Errorf("nothing in %s fills the argument %q; add {%s} to it, or remove the argument", template, field.Name, field.Name)
		}
	}
	return nil
}

func (h *Handler) readVariables(r *call.Request) ([]byte, error) {
	texts := make(map[string][]string, len(r.Variables))
	for _, value := range r.Variables {
		if value.Items != nil && h.fields[value.Name].List && !strings.HasPrefix(value.Text, "[") {
			value.List, value.IsList = value.Items, true
		}
		if err := value.Unsafe(); err != nil && !h.options.AllowUnsafe {
			return nil, call.Publicf("Invalid URI: %w", err)
		}
		if value.IsList {
			texts[h.fields[value.Name].Name] = value.List
		} else {
			texts[h.fields[value.Name].Name] = []string{value.Text}
		}
	}
	return h.input.FromText(texts), nil
}

// Variable returns a variable of the template as the func would get it, or else as it was sent.
func (h *Handler) Variable(r *call.Request, name string) (string, bool) {
	field, known := h.fields[name]
	value := rawjson.Lookup(h.Convert(r), field.Name)
	if !known || value == nil {
		return r.SentVariable(name)
	}
	var items []json.RawMessage
	if rawjson.Unmarshal(value, &items) != nil {
		items = []json.RawMessage{value}
	}
	separator := ","
	if slices.ContainsFunc(r.Variables, func(v uritemplate.Value) bool { return v.Name == name && v.IsList }) {
		separator = "/"
	}
	texts := make([]string, len(items))
	for i, item := range items {
		if texts[i], known = rawjson.Text(item); !known {
			texts[i] = string(item)
		}
	}
	return strings.Join(texts, separator), true
}

func (h *Handler) compileContents() error {
	h.render = h.readResult
	switch t := h.fn.result; {
	case t == nil:
		return errNoResult
	case isText(t) && !h.binder.Types.IsMapped(t):
		h.descriptor.MIMEType = cmp.Or(h.descriptor.MIMEType, "text/plain")
	case isBytes(t) && !h.binder.Types.IsMapped(t):
		h.descriptor.MIMEType = cmp.Or(h.descriptor.MIMEType, "application/octet-stream")
	case isWhole[protocol.ReadResourceResult](t), holds[protocol.ResourceContents](t), holds[protocol.Content](t):
	default:
		h.descriptor.MIMEType = cmp.Or(h.descriptor.MIMEType, "application/json")
		if err := h.checkNotForAnother("resource"); err != nil {
			return err
		}
		return h.newOutput()
	}
	return nil
}

func (h *Handler) readResult(r *call.Request, v reflect.Value) (protocol.Result, error) {
	result, err := h.contentsOf(v)
	if errors.Is(err, schema.ErrNilResult) {
		return nil, call.NoResource(r.Name)
	}
	if err != nil {
		return nil, err
	}
	for i := range result.Contents {
		contents := &result.Contents[i]
		contents.URI, contents.MIMEType = cmp.Or(contents.URI, r.Name), cmp.Or(contents.MIMEType, h.descriptor.MIMEType)
	}
	return &result, nil
}

// contentsOf returns a result whose Contents are its own to change.
func (h *Handler) contentsOf(v reflect.Value) (result protocol.ReadResourceResult, err error) {
	switch t := v.Type(); {
	case h.output != nil:
		result.Contents = make([]protocol.ResourceContents, 1)
		result.Contents[0].Text, err = encodeWith(h.output.AppendBare, v)
	case t.Kind() == reflect.String:
		result.Contents = []protocol.ResourceContents{{Text: v.String()}}
	case isBytes(t):
		result.Contents = []protocol.ResourceContents{blob(v.Bytes(), "")}
	case holds[protocol.ResourceContents](t):
		result.Contents, err = collect[protocol.ResourceContents](v)
	case holds[protocol.Content](t):
		result.Contents, err = h.unblock(v)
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
func (h *Handler) unblock(v reflect.Value) ([]protocol.ResourceContents, error) {
	blocks, err := collect[protocol.Content](v)
	if err != nil {
		return nil, err
	}
	contents := make([]protocol.ResourceContents, len(blocks))
	for i, block := range blocks {
		switch b := block.(type) {
		case protocol.TextContent:
			contents[i] = protocol.ResourceContents{Text: b.Text, MIMEType: cmp.Or(h.descriptor.MIMEType, "text/plain")}
		case protocol.ImageContent:
			contents[i] = blob(b.Data, cmp.Or(b.MIMEType, h.descriptor.MIMEType, http.DetectContentType(b.Data)))
		case protocol.AudioContent:
			contents[i] = blob(b.Data, cmp.Or(b.MIMEType, h.descriptor.MIMEType, http.DetectContentType(b.Data)))
		case protocol.EmbeddedResource:
			contents[i] = b.Resource
		default:
			return nil, fmt.Errorf("a resource cannot hold a %T", block)
		}
	}
	return contents, nil
}
