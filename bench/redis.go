package main

import (
	"bufio"
	"context"
	"errors"
	"os/exec"
	"strconv"
	"strings"

	"github.com/mcpfunc/mcpfunc/bench/internal/wire"
	"github.com/mcpfunc/mcpfunc/bench/workload"
)

const redisServer = "redis-server"

// withRedis returns s against the same work on a replica, which has a Redis to itself.
func withRedis(s scenario, replica workload.Name) scenario {
	if _, err := exec.LookPath(redisServer); err != nil {
		return s.unless(redisServer+" is not installed", with)
	}
	replicated := s.on(replica)
	replicated.measure = func(ctx context.Context, t *trial) (figures, error) {
		addr, stop, err := startRedis(ctx, t.binaries)
		if err != nil {
			return nil, err
		}
		defer stop()
		t.command.Args = append(t.command.Args, "-backend", addr)
		return s.measure(ctx, t)
	}
	return s.against(with, replicated)
}

// startRedis returns once Redis listens on loopback. It saves nothing.
func startRedis(ctx context.Context, dir string) (addr string, stop func(), err error) {
	free, err := wire.FreeAddr()
	if err != nil {
		return "", nil, err
	}
	redis := exec.CommandContext(ctx, redisServer, "--bind", free.IP.String(), "--port", strconv.Itoa(free.Port), "--save", "", "--dir", dir)
	log, err := redis.StdoutPipe()
	if err == nil {
		err = redis.Start()
	}
	if err != nil {
		return "", nil, err
	}
	stop = func() {
		_ = redis.Process.Kill() // fails only if it has exited
		_ = redis.Wait()
	}
	last := ""
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if last = lines.Text(); strings.Contains(last, "Ready to accept connections") {
			return free.String(), stop, nil
		}
	}
	stop()
	return "", nil, errors.New("Redis exited without listening: " + last)
}
