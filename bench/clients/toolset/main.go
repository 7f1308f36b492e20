// Command toolset measures small calls through mcpfunc's toolset.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/mcpfunc/mcpfunc/bench/clients/internal/drive"
	"github.com/mcpfunc/mcpfunc/bench/clients/internal/ours"
	"github.com/mcpfunc/mcpfunc/bench/workload"
	"github.com/mcpfunc/mcpfunc/client/toolset"
)

func main() { drive.Main(connect) }

// connect caches the list of tools, as a program whose tools are the same for every caller would.
func connect(ctx context.Context, server drive.Server) (drive.Client, error) {
	const name = "bench"
	servers := []*toolset.Server{{Name: name, Transport: ours.Transport(server), Unprefixed: true, CacheTools: true}}
	set, err := toolset.Connect(ctx, toolset.Config{Servers: servers, RequireAll: true})
	if err != nil {
		return drive.Client{}, err
	}
	source, err := set.Source(name)
	if err != nil {
		return drive.Client{}, errors.Join(err, set.Close())
	}
	add := func(ctx context.Context, args workload.AddArgs) (sum workload.Sum, err error) {
		result, err := set.Call(ctx, workload.AddTool.Name, fmt.Appendf(nil, `{"a":%d,"b":%d}`, args.A, args.B))
		if err != nil {
			return sum, err
		}
		err = json.Unmarshal([]byte(result.Text()), &sum)
		return sum, errors.Join(result.Err, err)
	}
	return drive.Client{Revision: string(source.Server().Revision), Close: set.Close, Add: add}, nil
}
