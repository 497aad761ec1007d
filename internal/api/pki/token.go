package pki

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const tokenPrefix = "km1"

var (
	tokenVersion = regexp.MustCompile(`^km([2-9]|[1-9][0-9]{1,3})\.`)
	tokenSyntax  = regexp.MustCompile(`^` + tokenPrefix + `\.([0-9a-f]{12})\.([0-9a-f]{32})\.([0-9a-f]{64})$`)
)

// Token lets a node enrol, and tells it which CA to trust.
type Token struct {
	ID     string // not secret
	Secret string
	CA     Pin
}

// NewToken makes a token for the cluster of the given CA.
func NewToken(ca Pin) Token { return Token{ID: NewID(), Secret: randomHex(16), CA: ca} }

// ParseToken reads a token. Its error never repeats the text.
func ParseToken(text string) (Token, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if newer := tokenVersion.FindStringSubmatch(text); newer != nil {
		return Token{}, fmt.Errorf("the token has version %s, and this program reads version 1: upgrade it", newer[1])
	}
	parts := tokenSyntax.FindStringSubmatch(text)
	if parts == nil {
		return Token{}, errors.New("the token is malformed or cut short: pass the whole line that `kmaster token create` printed")
	}
	return Token{ID: parts[1], Secret: parts[2], CA: Pin(parts[3])}, nil
}

// Encode returns the token as one line, secret included.
func (t Token) Encode() string {
	return strings.Join([]string{tokenPrefix, t.ID, t.Secret, string(t.CA)}, ".")
}

// String keeps the secret out of fmt and slog.
func (t Token) String() string { return t.ID }

// SecretHash is all that a master keeps of a token's secret.
func SecretHash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// NewID returns a random ID for a token, a job or a request.
func NewID() string { return randomHex(6) }

func randomHex(size int) string {
	data := make([]byte, size)
	rand.Read(data)
	return hex.EncodeToString(data)
}
