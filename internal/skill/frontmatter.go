package skill

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// The limits of the Agent Skills format, in characters.
const (
	maxName          = 64
	maxDescription   = 1024
	maxCompatibility = 500
)

// maxFrontMatter bounds the bytes given to the YAML parser, whose cost grows faster than its input.
const maxFrontMatter = 64 << 10

var (
	// fenced keeps the opening line, so that YAML's line numbers are the file's.
	fenced    = regexp.MustCompile(`\A\x{FEFF}?(---[ \t]*\r?\n(?s:.*?\n)??)---[ \t]*(?:\r?\n|\z)`)
	validName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	// coreNumber is a number in YAML 1.2, which hosts compare the front matter by.
	coreNumber = regexp.MustCompile(`^([-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?|0o[0-7]+|0x[[:xdigit:]]+|[-+]?\.(?i:inf|nan))$`)
	zeroPadded = regexp.MustCompile(`^([-+]?)0+(\d+)$`)
)

// ParseFrontMatter returns every field between the --- lines at the top of a SKILL.md.
func ParseFrontMatter(text string) (fields map[string]any, err error) {
	match := fenced.FindStringSubmatch(text[:min(len(text), maxFrontMatter+1)])
	if match == nil || len(match[0]) > maxFrontMatter {
		return nil, fmt.Errorf(`it must start with front matter, of at most %d KiB: a line of "---", a name and a description, and another line of "---"`, maxFrontMatter>>10)
	}
	var document yaml.Node
	if err = yaml.Unmarshal([]byte(match[1]), &document); err == nil {
		asHostsRead(&document)
		err = document.Decode(&fields)
	}
	if err != nil {
		return nil, fmt.Errorf("its front matter: %w", err)
	}
	return fields, nil
}

// asHostsRead undoes what the parser keeps of YAML 1.1, and makes keys strings, as in JSON.
// A host refuses a skill whose front matter it reads differently: 2026-01-02 must stay a string.
func asHostsRead(node *yaml.Node) {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.ScalarNode {
			child.Tag = "!!str"
		}
		asHostsRead(child)
	}
	switch node.Tag {
	case "!!timestamp":
		node.Tag = "!!str"
	case "!!int", "!!float":
		if coreNumber.MatchString(node.Value) {
			node.Value = zeroPadded.ReplaceAllString(node.Value, "$1$2")
		} else {
			node.Tag = "!!str"
		}
	}
}

// Identify checks the fields that the format constrains, for a skill in the named folder.
func Identify(fields map[string]any, folder string) (name, description string, err error) {
	name, err = textField(fields, "name", maxName)
	switch {
	case err != nil:
		return "", "", err
	case !validName.MatchString(name):
		return "", "", fmt.Errorf("its name %q must be lower-case letters and digits, with single hyphens between them", name)
	case name != folder:
		return "", "", fmt.Errorf("its name is %q and its folder's is %q; they must be the same", name, folder)
	}
	description, err = textField(fields, "description", maxDescription)
	if err == nil && fields["compatibility"] != nil {
		_, err = textField(fields, "compatibility", maxCompatibility)
	}
	return name, description, err
}

func textField(fields map[string]any, key string, limit int) (string, error) {
	text, _ := fields[key].(string)
	if strings.TrimSpace(text) == "" || utf8.RuneCountInString(text) > limit {
		return "", fmt.Errorf("its front matter needs a %s that is text of 1 to %d characters", key, limit)
	}
	return text, nil
}
