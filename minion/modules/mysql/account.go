package mysql

import (
	"context"
	"encoding/hex"
	"strings"

	"kmaster/minion/kit/database"
)

// accountName is a user, and the hosts that it may connect from.
type accountName struct{ user, host string }

func (n accountName) String() string { return n.user + "@" + strings.ToLower(n.host) }

func (n accountName) sql() string { return literal(n.user) + "@" + literal(strings.ToLower(n.host)) }

func (n accountName) condition() string {
	return "User = " + literal(n.user) + " AND LOWER(Host) = " + literal(strings.ToLower(n.host))
}

type account struct {
	plugin, hash string
	tls          requirement

	password string // in place of the hash, if an earlier state of a dry run sets it
}

func (s *server) account(ctx context.Context, name accountName) (*account, error) {
	return database.Known(s.view, s.key("account", name.String()), func() (*account, error) {
		found, err := s.rows(ctx, "SELECT plugin, HEX(authentication_string) AS hash, ssl_type, CONVERT(ssl_cipher USING utf8mb4) AS cipher_name, "+
			"CONVERT(x509_issuer USING utf8mb4) AS issuer_name, CONVERT(x509_subject USING utf8mb4) AS subject_name FROM mysql.user WHERE "+name.condition())
		if len(found) == 0 {
			return nil, err
		}
		row := found[0]
		hash, err := hex.DecodeString(text(row, "hash"))
		return &account{
			plugin: text(row, "plugin"), hash: string(hash),
			tls: requirement{text(row, "ssl_type"), text(row, "cipher_name"), text(row, "issuer_name"), text(row, "subject_name")},
		}, err
	})
}

func (a *account) usesSocket() bool { return a.plugin == "unix_socket" || a.plugin == "auth_socket" }

func (a *account) hasNoPassword() bool { return a.hash == "" && a.password == "" }

func (a *account) hasPassword(password string) bool {
	if a.password != "" {
		return a.password == password
	}
	verify := verifiers[a.plugin]
	return verify != nil && verify(password, a.hash)
}

func (a *account) hasHash(hash string) bool {
	return a.hash == hash || a.plugin == nativePlugin && strings.EqualFold(a.hash, hash)
}
