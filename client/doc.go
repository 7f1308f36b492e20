// Package client talks to an MCP server of any revision, from 2024-11-05 to
// 2026-07-28, through one API.
//
// [Connect] takes a [Transport], which says where the server is: [Stdio] for a
// child process, [HTTP] or [SSE] for a URL, [InMemory] for a server in this
// process, [Dialer] for anything else. It finds out which revision the server speaks.
//
//	c, err := client.Connect(ctx, client.HTTP{URL: "https://example.com/mcp"})
//	if err != nil {
//		return err
//	}
//	defer c.Close()
//
// Lists are iterators that fetch pages as they go, and [Call] runs a tool and
// decodes what it returns. [Client.CallTool] gives the whole result instead.
//
//	for tool, err := range c.Tools(ctx) { ... }
//	books, err := client.Call[[]Book](ctx, c, "search_books", Query{Text: "dune"})
//
// # One call, however the server serves it
//
// A call returns when there is a result. On the way the server may report
// progress ([OnProgress]), put questions to the user or the model
// ([Callbacks]), or turn the call into a task, which the client polls. Ending
// the context cancels any of these at the server. [Client.Listen] reports
// changes to lists and resources, and outlives dropped streams and sessions.
//
// # Errors
//
// Every error is an [*Error], which names the server and the cause. The client
// never repeats a request that may have run. A caller that wants to retry asks
// errors.Is(err, [ErrNotRun]), and connects again after [ErrClosed].
package client
