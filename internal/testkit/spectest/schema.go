package spectest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpfunc/mcpfunc/protocol"
)

type object = map[string]any

// A source says which schema to load, and whether to forbid members that it does not name.
type source struct {
	dir      string
	revision protocol.Revision
	closed   bool
}

// A schema is one revision's definitions, each compiled on first use.
type schema struct {
	revision    protocol.Revision
	prefix      string // of a definition's URL
	definitions object
	methods     map[string]string // the definition of each request and notification

	mu       sync.Mutex
	compiler *jsonschema.Compiler // caches what it has compiled
}

var schemas sync.Map // of source to func() (*schema, error)

func load(from source) (*schema, error) {
	once, _ := schemas.LoadOrStore(from, sync.OnceValues(from.read))
	return once.(func() (*schema, error))()
}

func (from source) read() (*schema, error) {
	data, err := os.ReadFile(filepath.Join(from.dir, string(from.revision), "schema.json"))
	if err != nil {
		return nil, err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	section := "$defs"
	if at(document, section) == nil {
		section = "definitions"
	}
	url := "urn:mcp:" + string(from.revision)
	s := &schema{revision: from.revision, prefix: url + "#/" + section + "/", methods: map[string]string{}, compiler: jsonschema.NewCompiler()}
	s.definitions, _ = at(document, section).(object)
	for name, definition := range s.definitions {
		method, named := at(definition, "properties", "method", "const").(string)
		if named && !strings.HasPrefix(name, "Client") { // a union of one repeats its member
			s.methods[method] = name
		}
		if from.closed && !strings.HasSuffix(name, "MetaObject") {
			closeObjects(definition)
			if named {
				allow(definition, "jsonrpc", "id") // older revisions define these apart
				allow(at(definition, "properties", "params"), "_meta")
			}
		}
	}
	// The validator's own check wrongly refuses a variable in the host, as in book://{id}.
	s.compiler.RegisterFormat(&jsonschema.Format{Name: "uri-template", Validate: func(any) error { return nil }})
	return s, s.compiler.AddResource(url, document)
}

// closeObjects forbids unnamed members wherever a schema names some, but for the places that hold a user's data.
func closeObjects(node any) {
	n, _ := node.(object)
	properties, _ := n["properties"].(object)
	if _, open := n["additionalProperties"]; !open && properties != nil {
		n["additionalProperties"] = false
	}
	for name, property := range properties {
		if name != "inputSchema" && name != "outputSchema" && name != "_meta" {
			closeObjects(property)
		}
	}
	choices, _ := n["anyOf"].([]any)
	for _, choice := range choices {
		closeObjects(choice)
	}
	if items := n["items"]; items != nil {
		closeObjects(items)
	}
}

func allow(node any, names ...string) {
	properties, _ := at(node, "properties").(object)
	for _, name := range names {
		if properties != nil && properties[name] == nil {
			properties[name] = true
		}
	}
}

// check validates value against the first of the named definitions that the revision has.
func (s *schema) check(value any, names ...string) error {
	for _, name := range names {
		if s.definitions[name] == nil {
			continue
		}
		s.mu.Lock()
		compiled, err := s.compiler.Compile(s.prefix + name)
		s.mu.Unlock()
		if err != nil {
			return err
		}
		return compiled.Validate(value)
	}
	return fmt.Errorf("the schema defines none of %q", names)
}

// at returns the value at a path of keys, or nil.
func at(value any, path ...string) any {
	for _, key := range path {
		members, _ := value.(object)
		value = members[key]
	}
	return value
}
