package rig

import "testing"

// Bookshop and Everything are the import paths of the servers under test, for [Build].
const (
	Bookshop   = "github.com/mcpfunc/mcpfunc/examples/bookshop"
	Everything = "github.com/mcpfunc/mcpfunc/interop/everything"
)

// ServeHTTP starts a server that takes -http ADDR, as [Serve] does, and returns its URL, which has no path.
func ServeHTTP(t testing.TB, program string, args ...string) string {
	t.Helper()
	port := FreePort(t)
	addr := "127.0.0.1:" + port
	Serve(t, Command(t, program, append([]string{"-http", addr}, args...)...), port)
	return "http://" + addr
}
