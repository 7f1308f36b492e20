package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// An inventory is all that a server offers, under the keys of the protocol's lists.
type inventory struct {
	Server       protocol.Implementation     `json:"serverInfo"`
	Instructions string                      `json:"instructions,omitempty"`
	Tools        []protocol.Tool             `json:"tools"`
	Resources    []protocol.Resource         `json:"resources"`
	Templates    []protocol.ResourceTemplate `json:"resourceTemplates"`
	Prompts      []protocol.Prompt           `json:"prompts"`
}

func (sn *session) list(ctx context.Context) error {
	c := sn.client
	all := inventory{Server: c.Server().Implementation, Instructions: c.Server().Instructions}
	var errs [4]error
	all.Tools, errs[0] = client.Collect(c.Tools(ctx))
	all.Resources, errs[1] = client.Collect(c.Resources(ctx))
	all.Templates, errs[2] = client.Collect(c.ResourceTemplates(ctx))
	all.Prompts, errs[3] = client.Collect(c.Prompts(ctx))
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	if sn.json {
		return sn.out.json(all)
	}
	sn.out.line(printable(all.String()))
	return nil
}

// String shows each entry as it is typed after call, read or prompt.
func (all inventory) String() string {
	var tools, resources, prompts []string
	for _, tool := range all.Tools {
		tools = append(tools, entry(tool.Name, tool.Description, parseSchema(tool.InputSchema).fields()))
	}
	for _, resource := range all.Resources {
		resources = append(resources, entry(resource.URI, resource.Description, nil))
	}
	for _, template := range all.Templates {
		resources = append(resources, entry(template.URITemplate, template.Description, nil))
	}
	for _, prompt := range all.Prompts {
		var fields []field
		for _, a := range prompt.Arguments {
			fields = append(fields, field{a.Name, a.Required, property{Type: []byte(`"string"`), Description: a.Description}})
		}
		prompts = append(prompts, entry(prompt.Name, prompt.Description, fields))
	}
	return all.Server.Name + " " + all.Server.Version + "\n" + indent("  ", all.Instructions) +
		section("Tools", tools) + section("Resources", resources) + section("Prompts", prompts)
}

func section(heading string, entries []string) string {
	if len(entries) == 0 {
		return ""
	}
	return "\n" + heading + "\n" + strings.Join(entries, "")
}

func entry(name, description string, fields []field) string {
	synopsis, details := []string{name}, []string{indent("      ", description)}
	for _, f := range fields {
		word := f.name + "=" + f.placeholder()
		if !f.required {
			word = "[" + word + "]"
		}
		synopsis = append(synopsis, word)
		about := f.Description
		if f.Default != nil {
			about += fmt.Sprintf(" (default %s)", f.Default)
		}
		if about != "" {
			details = append(details, indent("        ", f.name+": "+strings.TrimSpace(about)))
		}
	}
	return "  " + strings.Join(synopsis, " ") + "\n" + strings.Join(details, "")
}

// indent returns whole lines, or nothing for no text.
func indent(margin, text string) string {
	var indented strings.Builder
	for line := range strings.Lines(strings.TrimSpace(text)) {
		indented.WriteString(strings.TrimRight(margin+line, " \r\n") + "\n")
	}
	return indented.String()
}
