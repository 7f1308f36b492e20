package skills

import "github.com/mcpfunc/mcpfunc/server"

// checkAccess returns the error that the caller would get for reading uri.
func checkAccess(ctx *server.Context, uri string) error {
	_, err := ctx.ReadResource(uri)
	return err
}

// readable reports whether f may be named to the caller. Its error is the request's own ending.
func readable(ctx *server.Context, f *file) (bool, error) {
	return checkAccess(ctx, f.URI) == nil, ctx.Err()
}
