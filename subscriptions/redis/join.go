package redis

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/mcpfunc/mcpfunc/subscriptions"
)

func (b *backplane) Join(ctx context.Context, m subscriptions.Member) error {
	switch b.client.(type) {
	case *redis.Client, *redis.ClusterClient:
	default:
		return fmt.Errorf("redis.Replicas needs a plain, Sentinel or Cluster client, not a %T", b.client)
	}
	b.member, b.prefix = m, b.prefixFor(m.Service)
	err := b.check(ctx)
	if err == nil {
		b.feed, err = b.subscribe(ctx)
	}
	if err == nil {
		b.renewMarks(ctx, func() {})
		b.warnOfEviction(ctx)
	} else if refusal := b.refusal(err); refusal != nil {
		return refusal
	} else {
		m.Warn("Could not reach Redis; serving alone until it answers", "error", err)
	}
	return nil
}

// check tries each command by itself, since a script's error does not name it. It leaves no record.
func (b *backplane) check(ctx context.Context) error {
	key, nothing := "check:"+b.member.ID, "return 0"
	k := b.prefix + key
	for _, args := range [][]any{
		{"exists", k}, {"hget", k, "f"}, {"hgetall", k}, {"hdel", k, "f"}, {"pexpire", k, 1}, {"del", k},
		{"eval", nothing, 1, k}, {"evalsha", redis.NewScript(nothing).Hash(), 1, k},
	} {
		_, err := within(ctx, func(ctx context.Context) (any, error) { return b.client.Do(ctx, args...).Result() })
		if err != nil && !errors.Is(err, redis.Nil) {
			return fmt.Errorf("%s: %w", strings.ToUpper(args[0].(string)), err)
		}
	}
	if err := b.Put(ctx, key, map[string]string{"f": "v"}, time.Millisecond); err != nil {
		return fmt.Errorf("HSET: %w", err)
	}
	// One node of a cluster may have had that key, but it does not have all of these.
	_, err := within(ctx, func(ctx context.Context) ([]redis.Cmder, error) {
		return b.client.Pipelined(ctx, func(p redis.Pipeliner) error {
			for i := range 32 {
				p.Exists(ctx, k+strconv.Itoa(i))
			}
			return nil
		})
	})
	return err
}

// passing matches the errors of a Redis that will serve again with no change to its configuration.
var passing = regexp.MustCompile(`(^|-)(LOADING|READONLY|MASTERDOWN|CLUSTERDOWN|TRYAGAIN|ASK|BUSY|NOREPLICAS|NOSCRIPT|OOM|MISCONF|ERR max number of clients) `)

// refusal adds the remedy to an error that Redis answered with. It returns nil for an outage.
func (b *backplane) refusal(err error) error {
	var answer redis.Error
	if !errors.As(err, &answer) || passing.MatchString(answer.Error()) {
		return nil
	}
	_, cluster := b.client.(*redis.ClusterClient)
	remedy := "it must run scripts, and the user needs the ACL rule " + b.rule()
	switch text := answer.Error(); {
	case strings.HasPrefix(text, "MOVED ") && cluster:
		return nil
	case strings.HasPrefix(text, "MOVED "), strings.Contains(text, "in cluster mode"):
		remedy = "it is a cluster, so use a Cluster client"
	case strings.Contains(text, "cluster support disabled"):
		remedy = "it is not a cluster, so use a plain client"
	case strings.Contains(text, "AUTH"), strings.HasPrefix(text, "WRONGPASS "):
		remedy = "check the client's Username and Password; the user needs the ACL rule " + b.rule()
	}
	return fmt.Errorf("Redis refused what replicas need (%w): %s", err, remedy)
}

// rule is the least that an ACL user needs.
func (b *backplane) rule() string {
	rule := fmt.Sprintf("~%s* &%[1]s* +eval +evalsha +exists +hget +hgetall +hset +hdel +pexpire +del +publish +subscribe", b.prefix)
	if _, ok := b.client.(*redis.ClusterClient); ok {
		rule += " +cluster|slots +asking +command"
	} else if b.db != 0 {
		rule += " +select"
	}
	return rule
}

// evicts matches INFO memory if there is a limit, and captures the policy.
var evicts = regexp.MustCompile(`(?s)\nmaxmemory:[1-9].*\nmaxmemory_policy:(\S+)`)

// warnOfEviction asks INFO, since rented Redis hides CONFIG. It says nothing if that is refused too.
func (b *backplane) warnOfEviction(ctx context.Context) {
	policy, _ := within(ctx, func(ctx context.Context) (policy string, _ error) {
		var first sync.Once
		ask := func(ctx context.Context, node *redis.Client) error {
			if found := evicts.FindStringSubmatch(node.Info(ctx, "memory").Val()); found != nil && found[1] != "noeviction" {
				first.Do(func() { policy = found[1] })
			}
			return nil
		}
		if cluster, ok := b.client.(*redis.ClusterClient); ok {
			_ = cluster.ForEachMaster(ctx, ask)
		} else {
			_ = ask(ctx, b.client.(*redis.Client))
		}
		return policy, nil
	})
	if policy != "" {
		b.member.Warn("Redis evicts keys when it is full, so sessions and tasks can vanish; set maxmemory-policy to noeviction", "policy", policy)
	}
}
