package web

import (
	"context"
	"errors"
	"net"
	"syscall"
)

// Listen binds an address. With no host, or localhost, that is both loopback addresses, since a client may take the name for either.
func Listen(ctx context.Context, addr string) ([]net.Listener, error) {
	var config net.ListenConfig
	host, port, err := net.SplitHostPort(addr)
	both := err == nil && (host == "" || host == "localhost")
	if both {
		addr = net.JoinHostPort("127.0.0.1", port)
	}
	first, err := config.Listen(ctx, "tcp", addr)
	if err != nil || !both {
		return []net.Listener{first}, err
	}
	_, given, _ := net.SplitHostPort(first.Addr().String())
	second, err := config.Listen(ctx, "tcp", net.JoinHostPort("::1", given))
	switch {
	case err == nil:
		return []net.Listener{first, second}, nil
	case errors.Is(err, syscall.EADDRINUSE): // some clients would reach another program
		return nil, errors.Join(err, first.Close())
	}
	return []net.Listener{first}, nil // this machine has no IPv6
}
