package files

import (
	"context"
	"os"
	"path"
	"strconv"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/state"
)

// Path is Absolute for a path that may start with ~USER, or with ~ for the minion's own user.
func Path(ctx context.Context, env *state.Env, argument, name string) (string, error) {
	if !strings.HasPrefix(name, "~") {
		return Absolute(argument, name)
	}
	user, rest, _ := strings.Cut(name[1:], "/")
	home, err := homeOf(ctx, env.Host.View, user)
	if err != nil {
		return "", &arguments.Error{Name: argument, Err: err}
	}
	if !path.IsAbs(home) {
		return "", arguments.Invalid(argument, "the home that ~%s stands for is not an absolute path", user)
	}
	return Absolute(argument, home+"/"+rest)
}

func homeOf(ctx context.Context, view host.View, user string) (string, error) {
	switch {
	case user != "":
	case view.Staged():
		user = "root" // whoever stages the node, its minion will be root
	case os.Getenv("HOME") != "":
		return os.Getenv("HOME"), nil
	default:
		user = strconv.Itoa(os.Geteuid())
	}
	account, err := accounts.LookupUser(ctx, view, user)
	switch {
	case !host.IsMissing(err) || !view.Staged():
		return account.Home, err
	case user == "root":
		return "/root", nil
	}
	return "", host.ErrStaged
}
