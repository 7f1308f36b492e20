package seal_test

import (
	"bytes"
	"encoding/base64"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/server/internal/seal"
)

// golden is a version 1 token. Replicas of different releases share tokens, so it must never be regenerated.
const golden = "ARMWK0hx9qjTe6_Z32GrFJ4-7DkgABqJfLRwGVQ9xJ6Xk2GXkQGbZkNTpCbESr82"

var (
	keys             = seal.Keys{[]byte("0123456789abcdef0123456789abcdef")}
	payload, binding = []byte("payload"), []byte("caller")
)

func opens(t *testing.T, k seal.Keys, token string) {
	t.Helper()
	if got, err := k.Open(token, binding); err != nil || !bytes.Equal(got, payload) {
		t.Errorf("Open = %q, %v", got, err)
	}
}

func refuses(t *testing.T, k seal.Keys, token string, binding []byte, reason string) {
	t.Helper()
	if got, err := k.Open(token, binding); err == nil || got != nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("Open(%q) = %q, %v; want an error about %q", token, got, err, reason)
	}
}

func TestVersion1StillOpens(t *testing.T) { opens(t, keys, golden) }

func TestAlteredTokensAreRefused(t *testing.T) {
	sealed, err := base64.RawURLEncoding.DecodeString(golden)
	if err != nil {
		t.Fatal(err)
	}
	for bit := range 8 * len(sealed) {
		altered := bytes.Clone(sealed)
		altered[bit/8] ^= 1 << (bit % 8)
		refuses(t, keys, base64.RawURLEncoding.EncodeToString(altered), binding, "")
	}
	for i := range len(golden) {
		refuses(t, keys, golden[:i], binding, "")
		refuses(t, keys, golden[:i]+"\n"+golden[i:], binding, "not a sealed token")
	}
}

func TestAnotherBindingIsRefused(t *testing.T) {
	refuses(t, keys, golden, []byte("Caller"), "another caller")
	refuses(t, keys, golden, nil, "another caller")
}

func TestExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		token := keys.Seal(payload, binding, time.Now().Add(time.Minute))
		time.Sleep(time.Minute)
		opens(t, keys, token)
		time.Sleep(time.Millisecond)
		refuses(t, keys, token, binding, "expired")
		refuses(t, keys, keys.Seal(payload, binding, time.Time{}), binding, "expired")
	})
}

func TestRotation(t *testing.T) {
	next := seal.Random()
	both := seal.Keys{next[0], keys[0]}
	opens(t, both, golden)
	refuses(t, next, golden, binding, "unknown key")

	token := both.Seal(payload, binding, time.Now().Add(time.Hour))
	opens(t, next, token)
	refuses(t, keys, token, binding, "unknown key")
	refuses(t, seal.Random(), token, binding, "unknown key")
}

func TestTokensShowNothing(t *testing.T) {
	expiry := time.Now()
	token := keys.Seal(payload, binding, expiry)
	sealed, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil || bytes.Contains(sealed, payload) || bytes.Contains(sealed, binding) || token == keys.Seal(payload, binding, expiry) {
		t.Errorf("%q is readable or repeats (%v)", sealed, err)
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(golden, binding)
	f.Add(golden+"\r\n", binding)
	f.Add("AQ", []byte{})
	f.Fuzz(func(t *testing.T, token string, bound []byte) {
		if _, err := keys.Open(token, bound); (err == nil) != (token == golden && bytes.Equal(bound, binding)) {
			t.Errorf("Open(%q, %q): %v", token, bound, err)
		}
	})
}
