package postgres

import (
	"context"
	"crypto/hmac"
	"crypto/md5" //nolint:gosec // one of PostgreSQL's two forms
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/xdg-go/stringprep"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
)

// method is the form in which a password is stored. Passwords are hashed here, so that none reaches the server's log.
type method string

const (
	md5Method   method = "md5"
	scramMethod method = "scram-sha-256"
	plainMethod method = "plain"

	scramRounds = 4096
	// maxRounds bounds the work for a hash that a role may have chosen itself.
	maxRounds = 1 << 20
)

var (
	md5Hash   = regexp.MustCompile(`^md5[0-9a-f]{32}$`)
	scramHash = regexp.MustCompile(`^SCRAM-SHA-256\$(\d+):([\w+/=]+)\$[\w+/=]+:[\w+/=]+$`)
)

// UnmarshalValue implements arguments.Unmarshaler.
func (m *method) UnmarshalValue(v value.Value) error {
	switch v {
	case true, string(md5Method):
		*m = md5Method
	case string(scramMethod):
		*m = scramMethod
	case false:
		*m = plainMethod
	default:
		return errors.New("want md5, scram-sha-256 or True")
	}
	return nil
}

// password is a password or its hash. The empty one, which False also stands for, removes a role's password.
type password string

// UnmarshalValue implements arguments.Unmarshaler.
func (p *password) UnmarshalValue(v value.Value) error {
	if flag, isFlag := v.(bool); isFlag {
		if flag {
			return errors.New("want text, or False for no password")
		}
		return nil
	}
	text, err := arguments.Scalar(v)
	*p = password(text)
	return err
}

func methodOf(hash string) method {
	switch {
	case md5Hash.MatchString(hash):
		return md5Method
	case scramHash.MatchString(hash):
		return scramMethod
	}
	return ""
}

// isFinal reports whether the server stores the text as it is.
func (p password) isFinal() bool { return p == "" || methodOf(string(p)) != "" }

// hash returns what the server is to store for a role.
func (p password) hash(role string, m method) (string, error) {
	switch {
	case p.isFinal():
		return string(p), nil
	case m == md5Method:
		return fmt.Sprintf("md5%x", md5.Sum([]byte(string(p)+role))), nil //nolint:gosec // see the import
	}
	return p.scram([]byte(rand.Text()[:16]), scramRounds)
}

// matches reports whether a stored hash is that of the password, and is in the wanted form if there is one.
func (p password) matches(role, stored string, wanted method) bool {
	if p.isFinal() {
		return string(p) == stored
	}
	if wanted != "" && wanted != methodOf(stored) {
		return false
	}
	hash, err := p.hash(role, md5Method)
	if parts := scramHash.FindStringSubmatch(stored); parts != nil {
		rounds, badRounds := strconv.Atoi(parts[1])
		salt, badSalt := base64.StdEncoding.DecodeString(parts[2])
		if badRounds != nil || badSalt != nil || rounds > maxRounds {
			return false
		}
		hash, err = p.scram(salt, rounds)
	}
	return err == nil && hash == stored
}

// scram returns the keys of RFC 5802, written as PostgreSQL does.
func (p password) scram(salt []byte, rounds int) (string, error) {
	prepared, err := stringprep.SASLprep.Prepare(string(p))
	if err != nil || prepared == "" { // the server then takes the bytes as they are
		prepared = string(p)
	}
	salted, err := pbkdf2.Key(sha256.New, prepared, salt, rounds, sha256.Size)
	if err != nil {
		return "", err
	}
	keyFor := func(party string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(party + " Key"))
		return mac.Sum(nil)
	}
	stored, encode := sha256.Sum256(keyFor("Client")), base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", rounds, encode(salt), encode(stored[:]), encode(keyFor("Server"))), nil
}

// defaultMethod is Salt's md5, unless that would be weaker than the stored hash, or a role could not log in with it.
func (s *server) defaultMethod(ctx context.Context, stored string) (method, error) {
	if methodOf(stored) == scramMethod {
		return scramMethod, nil
	}
	readsRules, err := scalar[bool](ctx, s, "has_table_privilege('pg_hba_file_rules', 'SELECT')")
	if err != nil {
		return "", err
	}
	question := "current_setting('password_encryption') = 'scram-sha-256'"
	if readsRules {
		question = "EXISTS (SELECT FROM pg_hba_file_rules WHERE auth_method = 'scram-sha-256')"
	}
	if wantsSCRAM, err := scalar[bool](ctx, s, question); err != nil || wantsSCRAM {
		return scramMethod, err
	}
	return md5Method, nil
}
