package redis

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

// go-redis repeats a script whose reply was lost. That leaves the same record,
// but Set and Add then return their own value as the old one.
var (
	putFields = redis.NewScript(`
for i = 2, #ARGV, 2 do redis.call('HSET', KEYS[1], ARGV[i], ARGV[i+1]) end
return redis.call('PEXPIRE', KEYS[1], ARGV[1])`)

	getFields = redis.NewScript(onMaster + `
if #ARGV == 0 then return redis.call('HGETALL', KEYS[1]) end
local found = {}
for _, name in ipairs(ARGV) do
  local value = redis.call('HGET', KEYS[1], name)
  if value then found[#found+1] = name; found[#found+1] = value end
end
return found`)

	// changeField never creates a record, which would then have no expiry.
	changeField = redis.NewScript(`
local old = redis.call('HGET', KEYS[1], ARGV[1]) or ''
if redis.call('EXISTS', KEYS[1]) == 0 or old ~= '' and ARGV[3] == '0' then` + onMaster + `
elseif ARGV[2] == '' then redis.call('HDEL', KEYS[1], ARGV[1])
else redis.call('HSET', KEYS[1], ARGV[1], ARGV[2]) end
return old`)

	deleteRecord = redis.NewScript(`return redis.call('DEL', KEYS[1])`)
)

func (b *backplane) Put(ctx context.Context, key string, fields map[string]string, ttl time.Duration) error {
	args := []any{max(ttl.Milliseconds(), min(int64(ttl), 1))} // a positive ttl is at least 1
	for name, value := range fields {
		args = append(args, name, value)
	}
	_, err := b.run(ctx, putFields, b.prefix+key, args...)
	return err
}

func (b *backplane) Get(ctx context.Context, key string, names ...string) (map[string]string, error) {
	args := make([]any, len(names))
	for i, name := range names {
		args[i] = name
	}
	pairs, err := redis.NewCmdResult(b.run(ctx, getFields, b.prefix+key, args...)).StringSlice()
	if err == nil && len(pairs) == 0 {
		err = b.checkMasterOf(ctx, key)
	}
	found := make(map[string]string, len(pairs)/2)
	for i := 1; i < len(pairs); i += 2 {
		found[pairs[i-1]] = pairs[i]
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
	return redis.NewCmdResult(b.run(ctx, changeField, b.prefix+key, name, value, replace)).Text()
}

func (b *backplane) Delete(ctx context.Context, key string) error {
	_, err := b.run(ctx, deleteRecord, b.prefix+key)
	return err
}
