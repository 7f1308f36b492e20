// Package redis makes several processes one server, through Redis or Valkey.
//
//	rdb := goredis.NewClient(&goredis.Options{Addr: "localhost:6379"})
//	s := server.New("Shop", redis.Replicas(rdb))
//
// Put the processes behind any balancer: none of them needs sticky routing.
// Changes reach the subscribers of all, a handshake session works on each and
// outlives the one that opened it, and an answer finds the handler that is
// waiting for it. While Redis is down, what needs no other replica goes on.
//
// Servers with different names do not hear each other. [Namespace] separates those with the same.
package redis

import (
	"fmt"
	"net/url"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// formatVersion is in every key and channel.
const formatVersion = 1

// Replicas joins a server to the others of its name on this Redis. The client is a plain, Sentinel or
// Cluster one. It stays yours: close it after the server has shut down. Give each server a Setting of its own.
//
// The server does not start if Redis refuses something that it needs. It does if Redis is down.
func Replicas(client redis.UniversalClient, options ...Option) server.Setting {
	return server.WithReplicas(newBackplane(client, options...))
}

func newBackplane(client redis.UniversalClient, options ...Option) *backplane {
	b := &backplane{client: client, outbox: newOutbox()}
	if plain, ok := client.(*redis.Client); ok {
		b.client, b.db = plain.WithTimeout(exchangeTimeout), plain.Options().DB // so that a hung connection leaves the pool
	}
	for _, set := range options {
		set(b)
	}
	return b
}

// An Option configures [Replicas].
type Option func(*backplane)

// Namespace separates servers that have the same name, such as staging from production.
func Namespace(name string) Option { return func(b *backplane) { b.namespace = name } }

type backplane struct {
	client    redis.UniversalClient
	db        int
	namespace string
	outbox    *outbox

	member subscriptions.Member
	prefix string
	feed   *feed // from Join, for Run; nil if that failed

	unreached sync.Map // has the marks whose last renewal failed
}

// prefixFor names the database too, since channels are common to all of them.
func (b *backplane) prefixFor(service string) string {
	return fmt.Sprintf("mcpfunc:v%d:%d:%s:%s:", formatVersion, b.db, url.QueryEscape(b.namespace), url.QueryEscape(service))
}
