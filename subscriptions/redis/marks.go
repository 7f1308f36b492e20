package redis

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// One node of a cluster can lose its data while the rest go on. So a member
// keeps a mark on each master, and reports a loss when one is missing.
const (
	markEvery = time.Second
	markLife  = 6 * markEvery // so an outage that long counts as a loss too
	markTries = 1024          // keys, among which each master is likely to own one
)

// marks returns the key of this member's mark on each master. A Redis that is no cluster needs none.
func (b *backplane) marks(ctx context.Context) (map[*redis.Client]string, error) {
	cluster, ok := b.client.(*redis.ClusterClient)
	if !ok {
		return nil, nil
	}
	return within(ctx, func(ctx context.Context) (map[*redis.Client]string, error) {
		marks := map[*redis.Client]string{}
		for i := range markTries {
			key := "mark:" + b.member.ID + ":" + strconv.Itoa(i)
			master, err := cluster.MasterForKey(ctx, b.prefix+key)
			if err != nil {
				return nil, err
			}
			if marks[master] == "" {
				marks[master] = key
			}
		}
		return marks, nil
	})
}

// renewMark calls lost before it puts a mark back, so that nobody finds the mark and misses the loss.
// A node that was out of reach counts too: it may have come back with an old mark, and without its latest writes.
func (b *backplane) renewMark(ctx context.Context, key string, lost func()) error {
	kept, err := redis.NewCmdResult(b.run(ctx, putFields, b.prefix+key, markLife.Milliseconds())).Bool()
	if err != nil && ctx.Err() == nil {
		b.unreached.Store(key, true)
	}
	if _, unreached := b.unreached.Load(key); err != nil || kept && !unreached {
		return err
	}
	lost()
	b.unreached.Delete(key)
	return b.Put(ctx, key, map[string]string{"held": "1"}, markLife)
}

func (b *backplane) renewMarks(ctx context.Context, lost func()) {
	marks, _ := b.marks(ctx)
	for _, key := range marks {
		_ = b.renewMark(ctx, key, lost) // or else it expires
	}
}

// checkMasterOf reports a loss now, if that may be why a record is missing.
func (b *backplane) checkMasterOf(ctx context.Context, key string) error {
	marks, err := b.marks(ctx)
	if len(marks) == 0 {
		return err
	}
	master, err := b.client.(*redis.ClusterClient).MasterForKey(ctx, b.prefix+key)
	if marks[master] == "" {
		return err
	}
	return b.renewMark(ctx, marks[master], b.member.Rejoined)
}
