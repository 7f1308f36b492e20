package workload

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
)

// CatalogTool is one of the tools of [Catalog].
type CatalogTool struct {
	Tool
	Args reflect.Type
	// Func is the handler, a func(Args) string.
	Func any
	// Call decodes the arguments and calls Func. It lets a framework whose
	// registration is generic register the catalog in a loop.
	Call func(arguments json.RawMessage) (string, error)
}

// Branches begin the names of the tools of [Catalog].
var Branches = []string{"north", "south", "east", "west"}

// Catalog returns 200 tools with 50 distinct argument types: five operations
// on ten kinds of record, in each of four branches.
func Catalog() []CatalogTool {
	kinds := slices.Concat(
		operations[[1]byte]("author"), operations[[2]byte]("book"),
		operations[[3]byte]("customer"), operations[[4]byte]("event"),
		operations[[5]byte]("invoice"), operations[[6]byte]("order"),
		operations[[7]byte]("publisher"), operations[[8]byte]("review"),
		operations[[9]byte]("shipment"), operations[[10]byte]("supplier"),
	)
	tools := make([]CatalogTool, 0, len(Branches)*len(kinds))
	for _, branch := range Branches {
		for _, tool := range kinds {
			tool.Name = branch + "_" + tool.Name
			tool.Description += " Acts on the " + branch + " branch only."
			tools = append(tools, tool)
		}
	}
	return tools
}

// operations returns the tools for one kind of record. Kind only makes their
// argument types distinct from those of other kinds.
func operations[Kind any](noun string) []CatalogTool {
	return []CatalogTool{
		catalogTool[searchArgs[Kind]]("search_"+noun, "Searches "+noun+" records, best match first."),
		catalogTool[createArgs[Kind]]("create_"+noun, "Creates one "+noun+" record and returns its id."),
		catalogTool[updateArgs[Kind]]("update_"+noun, "Changes one field of an existing "+noun+" record."),
		catalogTool[archiveArgs[Kind]]("archive_"+noun, "Hides one "+noun+" record from searches."),
		catalogTool[exportArgs[Kind]]("export_"+noun, "Exports "+noun+" records for a range of dates."),
	}
}

func catalogTool[Args any](name, description string) CatalogTool {
	handle := func(args Args) string { return fmt.Sprintf("%+v", args) }
	return CatalogTool{
		Tool: Tool{name, description},
		Args: reflect.TypeFor[Args](),
		Func: handle,
		Call: func(arguments json.RawMessage) (string, error) {
			var args Args
			if err := json.Unmarshal(arguments, &args); err != nil {
				return "", err
			}
			return handle(args), nil
		},
	}
}

type searchArgs[Kind any] struct {
	Query    string   `json:"query" doc:"Words to look for; put a phrase in \"double quotes\"."`
	Labels   []string `json:"labels,omitempty" doc:"Keep only records that carry all of these labels."`
	Limit    int      `json:"limit,omitempty" doc:"The most records to return."`
	Cursor   string   `json:"cursor,omitempty" doc:"Where the previous page ended."`
	Archived bool     `json:"archived,omitempty" doc:"Whether to include archived records."`
}

type createArgs[Kind any] struct {
	Name    string   `json:"name" doc:"The name to show in lists."`
	Summary string   `json:"summary" doc:"A sentence or two about the record."`
	Labels  []string `json:"labels,omitempty" doc:"Labels to file it under."`
	Draft   bool     `json:"draft,omitempty" doc:"Whether to keep it from customers for now."`
}

type updateArgs[Kind any] struct {
	ID       string `json:"id" doc:"The record to change."`
	Field    string `json:"field" doc:"The name of the field to set."`
	Value    string `json:"value" doc:"Its new value."`
	Revision int    `json:"revision" doc:"The revision last read; a stale one is refused."`
	Comment  string `json:"comment,omitempty" doc:"Why, for the audit log."`
}

type archiveArgs[Kind any] struct {
	ID       string `json:"id" doc:"The record to archive."`
	Reason   string `json:"reason" doc:"Why it is no longer needed."`
	KeepDays int    `json:"keep_days,omitempty" doc:"How many days it can still be restored."`
	Notify   bool   `json:"notify,omitempty" doc:"Whether to tell the record's owner."`
}

type exportArgs[Kind any] struct {
	From     string   `json:"from" doc:"The first day, as YYYY-MM-DD."`
	To       string   `json:"to" doc:"The last day, as YYYY-MM-DD."`
	Columns  []string `json:"columns,omitempty" doc:"The fields to export; all of them if left out."`
	MinTotal float64  `json:"min_total,omitempty" doc:"Skip records worth less than this, in €."`
}

// JSONType names the type of a catalog tool's argument as JSON Schema does.
func JSONType(t reflect.Type) string {
	return [...]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Float64: "number", reflect.Slice: "array",
	}[t.Kind()]
}
