// Package seal encrypts and authenticates state that a client holds for the server.
//
// A token is base64url of: version (1 byte), salt (16), then AES-256-GCM over
// the expiry in Unix milliseconds (8) and the payload. Each token has its own
// key, derived from a secret and the salt, so a secret never wears out.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"time"
)

// SecretSize is the least length of a secret.
const SecretSize = 32

const (
	version    = 1
	headerSize = 1 + 16
	expirySize = 8
)

var (
	encoding = base64.RawURLEncoding.Strict()
	nonce    [12]byte // constant, since no key is used twice
)

// Keys holds secrets. The first seals, and all of them open.
type Keys [][]byte

// Random returns Keys with one new secret.
func Random() Keys {
	secret := make([]byte, SecretSize)
	rand.Read(secret)
	return Keys{secret}
}

// Seal returns a token that opens only with the same binding, and only until expiry.
func (k Keys) Seal(payload, binding []byte, expiry time.Time) string {
	header := make([]byte, headerSize)
	header[0] = version
	rand.Read(header[1:])
	plain := append(binary.BigEndian.AppendUint64(nil, uint64(expiry.UnixMilli())), payload...)
	return encoding.EncodeToString(aead(k[0], header).Seal(header, nonce[:], plain, binding))
}

// Open returns a token's payload. Its errors are for the log, not for the client.
func (k Keys) Open(token string, binding []byte) ([]byte, error) {
	sealed, err := encoding.DecodeString(token)
	// The decoder skips line breaks, which would give one token many spellings.
	if err != nil || len(sealed) < headerSize || len(token) != encoding.EncodedLen(len(sealed)) {
		return nil, errors.New("the state is not a sealed token")
	}
	if sealed[0] != version {
		return nil, errors.New("the state has an unknown version")
	}
	for _, secret := range k {
		plain, err := aead(secret, sealed[:headerSize]).Open(nil, nonce[:], sealed[headerSize:], binding)
		if err != nil {
			continue
		}
		if time.Now().UnixMilli() > int64(binary.BigEndian.Uint64(plain)) {
			return nil, errors.New("the state has expired")
		}
		return plain[expirySize:], nil
	}
	return nil, errors.New("the state was altered, belongs to another caller or call, or was sealed with an unknown key")
}

func aead(secret, header []byte) cipher.AEAD {
	mac := hmac.New(sha256.New, secret)
	mac.Write(header)
	block, _ := aes.NewCipher(mac.Sum(nil)) // 32 bytes are a valid key
	gcm, _ := cipher.NewGCM(block)
	return gcm
}
