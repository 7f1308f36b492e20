// Package ours is what mcpfunc's client and its toolset share.
package ours

import (
	"github.com/mcpfunc/mcpfunc/bench/clients/internal/drive"
	"github.com/mcpfunc/mcpfunc/client"
)

// Transport returns the way to a server, with default settings.
func Transport(server drive.Server) client.Transport {
	if server.URL != "" {
		return client.HTTP{URL: server.URL}
	}
	return client.Stdio{Command: server.Command, Args: server.Args}
}
