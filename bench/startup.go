package main

import (
	"context"
	"time"

	"github.com/mcpfunc/mcpfunc/bench/internal/check"
	"github.com/mcpfunc/mcpfunc/bench/internal/wire"
	"github.com/mcpfunc/mcpfunc/bench/workload"
)

// measureStartup times the fork to the last byte of the first list, as the
// median of several launches. The request is in the pipe before it is wanted.
func measureStartup(ctx context.Context, t *trial) (figures, error) {
	request := wire.NewRequest(wire.Modern, toolsList, wire.Params{})
	isCatalog := check.Repeated(check.ToolList(workload.Catalog()))
	times := make([]float64, t.launches)
	for i := range times {
		err := t.withConn(ctx, func(server *wire.Process, conn wire.Conn) error {
			_, err := exchange(conn, request, func(body []byte, id string) error {
				times[i] = float64(time.Since(server.Started))
				return isCatalog(body, id)
			})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return figures{wallTime: median(times)}, nil
}
