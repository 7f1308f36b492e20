package redis

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

// changeField never creates a record, which would then have no expiry.
var changeField = redis.NewScript(`
if redis.call('EXISTS', KEYS[1]) == 0 then return '' end
local old = redis.call('HGET', KEYS[1], ARGV[1]) or ''
if old ~= '' and ARGV[3] == '0' then return old end
if ARGV[2] == '' then redis.call('HDEL', KEYS[1], ARGV[1]) else redis.call('HSET', KEYS[1], ARGV[1], ARGV[2]) end
return old
`)

func (b *backplane) Put(ctx context.Context, key string, fields map[string]string, ttl time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := b.client.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		if len(fields) > 0 {
			tx.HSet(ctx, b.prefix+key, fields)
		}
		return tx.PExpire(ctx, b.prefix+key, ttl).Err()
	})
	return err
}

func (b *backplane) Get(ctx context.Context, key string, names ...string) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if len(names) == 0 {
		return b.client.HGetAll(ctx, b.prefix+key).Result()
	}
	values, err := b.client.HMGet(ctx, b.prefix+key, names...).Result()
	found := make(map[string]string, len(names))
	for i, value := range values {
		if text, ok := value.(string); ok {
			found[names[i]] = text
		}
	}
	return found, err
}

func (b *backplane) Set(ctx context.Context, key, name, value string) (string, error) {
	return b.change(ctx, key, name, value, true)
}

func (b *backplane) Add(ctx context.Context, key, name, value string) (string, error) {
	return b.change(ctx, key, name, value, false)
}

func (b *backplane) change(ctx context.Context, key, name, value string, replace bool) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return changeField.Run(ctx, b.client, []string{b.prefix + key}, name, value, replace).Text()
}

func (b *backplane) Delete(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return b.client.Del(ctx, b.prefix+key).Err()
}
