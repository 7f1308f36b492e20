package hosts

import (
	"encoding/json"
	"flag"
	"maps"
	"slices"
	"testing"

	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
)

var screenshot = flag.String("screenshot", "", "save the Inspector's web UI to this `file`, such as ../../docs/inspector.png")

// inspected is what the Inspector's CLI prints.
type inspected struct {
	SchemaFindings []json.RawMessage
	Result         struct {
		Tools []struct {
			Name        string
			InputSchema struct{ Properties map[string]json.RawMessage }
		}
		Content []struct{ Text string }
		IsError bool
	}
}

func inspect(t *testing.T, target, era string, args ...string) inspected {
	t.Helper()
	cmd := rig.Command(t, "mcp-inspector", append([]string{"--cli", target, "--protocol-era", era, "--format", "json"}, args...)...)
	cmd.Env = append(cmd.Env, "HOME="+t.TempDir(), "MCP_INSPECTOR_SECRET_STORE=memory")
	return rig.RunJSON[inspected](t, cmd)
}

func TestInspectorCLI(t *testing.T) {
	bookshop := rig.Build(t, rig.Bookshop)
	for _, via := range []transport{stdio, streamable} {
		for era := range eras {
			t.Run(string(via)+"/"+era, func(t *testing.T) {
				target := via.target(t, bookshop)
				judgeList(t, inspect(t, target, era, "--method", "tools/list", "--strict"))
				call := inspect(t, target, era, "--method", "tools/call", "--tool-name", "search_books", "--tool-arg", "query=dune").Result
				if call.IsError || len(call.Content) != 1 {
					t.Fatalf("the call gave %+v, want one block of text", call)
				}
				wantDuneFound(t, call.Content[0].Text)
			})
		}
	}
}

func judgeList(t *testing.T, list inspected) {
	if len(list.SchemaFindings) > 0 {
		t.Errorf("--strict found %s", list.SchemaFindings)
	}
	properties := map[string][]string{}
	for _, tool := range list.Result.Tools {
		properties[tool.Name] = slices.Sorted(maps.Keys(tool.InputSchema.Properties))
	}
	wantBookshopTools(t, slices.Sorted(maps.Keys(properties)))
	if got := properties["search_books"]; !slices.Equal(got, []string{"query"}) {
		t.Errorf("search_books has the properties %q, want query alone", got)
	}
}

func TestInspectorWebUI(t *testing.T) {
	chromium := rig.Tool(t, "chromium")
	cmd := script(t, "search-in-inspector.js", chromium, rig.Build(t, rig.Bookshop), *screenshot)
	seen := rig.RunJSON[struct {
		Fields []string
		Result string
	}](t, cmd)
	if len(seen.Fields) != 1 {
		t.Fatalf("the form has the fields %q, want one", seen.Fields)
	}
	wantText(t, "the field's label", seen.Fields[0], "query")
	wantDuneFound(t, seen.Result)
}
