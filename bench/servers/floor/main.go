// Command floor answers the main table's workloads with static types, and
// checks nothing. It is no MCP server: it shows what net/http, the JSON library
// and the kernel cost on their own.
package main

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfunc/mcpfunc/bench/servers/internal/launch"
	"github.com/mcpfunc/mcpfunc/bench/workload"
)

func main() { launch.Main(workloads, serve) }

// handler writes to out the reply to one message.
type handler func(out *bytes.Buffer, message []byte) error

var workloads = map[workload.Name]func() handler{
	workload.Small:     func() handler { return structured(workload.Add) },
	workload.Structs:   func() handler { return structured(workload.Price) },
	workload.Text:      func() handler { return text(workload.Echo) },
	workload.Tools:     listCatalog,
	workload.Startup:   listCatalog,
	workload.Templates: readShelves,
	workload.Listen:    func() handler { return text(touchOrCollect) },
}

var unchecked = jsontext.AllowDuplicateNames(true)

// answer decodes a request in one pass, and wraps the result that write adds to out.
func answer[Params any](write func(out *bytes.Buffer, params Params) error) handler {
	return func(out *bytes.Buffer, message []byte) error {
		var request struct {
			ID     jsontext.Value `json:"id"`
			Params Params         `json:"params"`
		}
		if err := json.Unmarshal(message, &request, unchecked); err != nil {
			return err
		}
		out.WriteString(`{"jsonrpc":"2.0","id":`)
		out.Write(request.ID)
		out.WriteString(`,"result":`)
		err := write(out, request.Params)
		out.WriteString("}\n")
		return err
	}
}

// constant answers every request with the same result.
func constant(result []byte) handler {
	return answer(func(out *bytes.Buffer, _ struct{}) error {
		_, err := out.Write(result)
		return err
	})
}

type call[Args any] struct {
	Arguments Args `json:"arguments"`
}

// writeText writes a tool's result up to the end of its content.
func writeText[Text string | []byte](out *bytes.Buffer, text Text) error {
	out.WriteString(`{"resultType":"complete","content":[{"type":"text","text":`)
	quoted, err := jsontext.AppendQuote(out.AvailableBuffer(), text)
	out.Write(quoted)
	out.WriteString("}]")
	return err
}

func text[Args any](fn func(Args) string) handler {
	return answer(func(out *bytes.Buffer, params call[Args]) error {
		defer out.WriteByte('}')
		return writeText(out, fn(params.Arguments))
	})
}

func structured[Args, Result any](fn func(Args) Result) handler {
	return answer(func(out *bytes.Buffer, params call[Args]) error {
		encoded, err := json.Marshal(new(fn(params.Arguments)), unchecked)
		if err != nil {
			return err
		}
		err = writeText(out, encoded)
		out.WriteString(`,"structuredContent":`)
		out.Write(encoded)
		out.WriteByte('}')
		return err
	})
}

func readShelves() handler {
	type read struct {
		URI string `json:"uri"`
	}
	type contents struct {
		URI      string `json:"uri"`
		MIMEType string `json:"mimeType"`
		Text     string `json:"text"`
	}
	byPrefix := map[string]workload.Shelf{}
	for _, shelf := range workload.Shelves() {
		byPrefix[shelf.Prefix] = shelf
	}
	return answer(func(out *bytes.Buffer, params read) error {
		id := strings.LastIndexByte(params.URI, '/') + 1
		out.WriteString(`{"resultType":"complete","contents":[`)
		defer out.WriteString("]}")
		return json.MarshalWrite(out, &contents{params.URI, "text/plain", byPrefix[params.URI[:id]].Read(params.URI[id:])}, unchecked)
	})
}
