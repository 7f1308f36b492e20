// Package workload holds the types and handler logic that all three benchmark
// servers share, so that they differ only in the framework around it.
package workload

// Name selects what a server registers.
type Name string

// The workloads, and what each registers.
const (
	Small        Name = "small"        // AddTool
	Structs      Name = "structs"      // PriceTool
	Text         Name = "text"         // EchoTool
	Tools        Name = "tools"        // every tool of Catalog
	Startup      Name = "startup"      // the same, set up to start fast where that differs
	Templates    Name = "templates"    // every template of Shelves
	Dependencies Name = "dependencies" // QuoteTool
	Question     Name = "question"     // ReserveTool
	Listen       Name = "listen"       // WatchedURI, TouchTool and CollectTool
)

// ProfileVariable is the environment variable that tells the mcpfunc server,
// and no other, which file to write a CPU profile to.
const ProfileVariable = "MCPFUNC_BENCH_CPUPROFILE"

// Tool is how a tool is published.
type Tool struct {
	Name        string
	Description string
}

// The tools outside the catalog.
var (
	AddTool     = Tool{"add", "Adds two integers."}
	PriceTool   = Tool{"price_order", "Prices an order, line by line."}
	EchoTool    = Tool{"echo", "Returns the text that it is given."}
	QuoteTool   = Tool{"quote", "Quotes the price of some copies of a book."}
	ReserveTool = Tool{"reserve", "Reserves a book, after asking whom for."}
	TouchTool   = Tool{"touch", "Tells listeners that a resource has changed."}
	CollectTool = Tool{"collect", "Returns unused memory to the system."}
)

// AddArgs are the arguments of the small call.
type AddArgs struct {
	A int `json:"a" doc:"The first term."`
	B int `json:"b" doc:"The second term."`
}

// Sum is the result of the small call.
type Sum struct {
	Sum int `json:"sum"`
}

// Add is the small call.
func Add(args AddArgs) Sum { return Sum{args.A + args.B} }

// EchoArgs are the arguments of [Echo].
type EchoArgs struct {
	Text string `json:"text" doc:"The text to return."`
}

// Echo does no work, so that a large text costs only its transport.
func Echo(args EchoArgs) string { return args.Text }

// Infallible adapts a handler that cannot fail to a framework that expects an error.
func Infallible[In, Out any](fn func(In) Out) func(In) (Out, error) {
	return func(in In) (Out, error) { return fn(in), nil }
}
