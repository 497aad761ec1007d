package mysql

import (
	"context"
	"regexp"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type accountFunc struct {
	User string `arg:"user,required"`
	Host string `arg:"host"`
	connection
}

type userExistsFunc struct {
	accountFunc
	Password     string `arg:"password"`
	Hash         string `arg:"password_hash"`
	Passwordless bool   `arg:"passwordless"`
	Socket       bool   `arg:"unix_socket"`
}

func (f *userExistsFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	return f.answer(env, func(s *server) (value.Value, error) {
		switch found, err := s.account(ctx, accountName{f.User, f.Host}); {
		case found == nil:
			return false, err
		case f.Passwordless:
			return (&userPresent{Socket: f.Socket}).isMetBy(found), nil
		default:
			return f.Password+f.Hash == "" || (&userPresent{Password: f.Password, Hash: f.Hash}).isMetBy(found), nil
		}
	})
}

type userGrantsFunc struct{ accountFunc }

// shownIdentification is the part in which MariaDB shows a hash.
var shownIdentification = regexp.MustCompile("(?s)` IDENTIFIED (?:BY|VIA) .*?( WITH GRANT OPTION.*)?$")

func (f *userGrantsFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	name := accountName{f.User, f.Host}
	return f.answer(env, func(s *server) (value.Value, error) {
		if found, err := s.account(ctx, name); found == nil {
			return false, err
		}
		lines, err := s.showGrants(ctx, name)
		for i, line := range lines {
			lines[i] = shownIdentification.ReplaceAllString(line, "`$1")
		}
		return value.Strings(lines), err
	})
}

type grantExistsFunc struct {
	grant
	connection
}

func (f *grantExistsFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	return f.answer(env, func(s *server) (value.Value, error) {
		now, err := f.look(ctx, s)
		return err == nil && now.account != nil && len(now.lacking()) == 0, err
	})
}
