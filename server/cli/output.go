package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// An output holds a command's result until the progress bar is gone.
// A file or a pipe gets the server's text as it is.
type output struct {
	bytes.Buffer
	file     *os.File
	terminal bool
}

func newOutput(f *os.File) *output { return &output{file: f, terminal: isTerminal(f)} }

func (o *output) flush() error {
	_, err := o.WriteTo(o.file)
	return err
}

// line writes text, and a newline unless it ends in one.
func (o *output) line(text string) {
	if o.terminal {
		text = printable(text)
	}
	fmt.Fprintln(o, strings.TrimSuffix(text, "\n"))
}

// json writes v indented. What a terminal would act on is escaped, which leaves the value the same.
func (o *output) json(v any) error {
	compact, err := rawjson.Marshal(v)
	var indented bytes.Buffer
	if err = cmp.Or(err, json.Indent(&indented, compact, "", "  ")); err != nil {
		return err
	}
	fmt.Fprintln(o, escape(indented.String(), func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }))
	return nil
}

func (o *output) toolResult(result *protocol.CallToolResult) error {
	structured, repeated := result.StructuredContent, len(result.Content) == 1
	if structured != nil && (len(result.Content) == 0 || repeated && client.Text(result) == string(structured)) {
		return o.json(structured)
	}
	for _, block := range result.Content {
		o.block(block)
	}
	return nil
}

func (o *output) block(block protocol.Content) {
	switch b := block.(type) {
	case protocol.TextContent:
		o.line(b.Text)
	case protocol.ImageContent:
		o.binary(b.MIMEType, b.Data)
	case protocol.AudioContent:
		o.binary(b.MIMEType, b.Data)
	case protocol.ResourceLink:
		o.line("[link to " + b.URI + "]")
	case protocol.EmbeddedResource:
		o.contents(b.Resource)
	default:
		o.line("[content that only -json shows]")
	}
}

func (o *output) binary(mimeType string, data []byte) {
	o.line(fmt.Sprintf("[%s, %d bytes]", cmp.Or(mimeType, "binary data"), len(data)))
}

func (o *output) contents(c protocol.ResourceContents) {
	o.line("[" + c.URI + "]")
	o.body(c)
}

func (o *output) body(c protocol.ResourceContents) {
	if c.Blob != nil {
		o.binary(c.MIMEType, c.Blob)
	} else {
		o.line(c.Text)
	}
}

// resource gives a file or a pipe the exact bytes of a resource that has one part.
func (o *output) resource(parts []protocol.ResourceContents) {
	switch {
	case len(parts) != 1:
		for _, part := range parts {
			o.contents(part)
		}
	case o.terminal:
		o.body(parts[0])
	default:
		fmt.Fprintf(o, "%s%s", parts[0].Text, parts[0].Blob)
	}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// note writes a line for a person on standard error.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, printable(fmt.Sprintf(format, args...)))
}

// printable spells out whatever in text a terminal would act on, other than tabs and line ends.
func printable(text string) string {
	text = strings.ReplaceAll(strings.ToValidUTF8(text, string(utf8.RuneError)), "\r\n", "\n")
	return escape(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

func escape(text string, spell func(rune) string) string {
	var escaped strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			escaped.WriteString(spell(r))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
