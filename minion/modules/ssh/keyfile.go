package ssh

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// keyFile is a file that root edits although a user may control the folders above it.
type keyFile struct {
	path    string         // with no link in it
	account *accounts.User // nil for a file of the system
	home    string         // with no link in it
}

// locate finds a user's file. config may be relative to the home folder, and may hold %u, %h and %%.
func locate(ctx context.Context, env *state.Env, user, config string) (keyFile, error) {
	if user == "" {
		name, err := files.Absolute("config", config)
		if err == nil {
			name, err = env.Host.Resolve(name)
		}
		return keyFile{path: name}, err
	}
	account, err := accounts.LookupUser(ctx, env.Host.View, user)
	if host.IsMissing(err) && env.Host.Staged() {
		return keyFile{}, host.ErrStaged
	} else if err != nil {
		return keyFile{}, err
	}
	if strings.Contains(strings.NewReplacer("%%", "", "%u", "", "%h", "").Replace(config), "%") {
		return keyFile{}, arguments.Invalid("config", "%q has a token other than %%u, %%h and %%%%", config)
	}
	config = strings.NewReplacer("%%", "%", "%u", account.Name, "%h", account.Home).Replace(config)
	if !path.IsAbs(config) {
		config = path.Join(account.Home, config)
	}
	f := keyFile{account: &account}
	f.home, err = f.resolve(env.Host.View, account.Home)
	if err == nil {
		f.path, err = f.resolve(env.Host.View, config)
	}
	return f, err
}

func (f keyFile) inHome(name string) bool {
	return f.home != "" && f.home != "/" && host.Within(name, f.home)
}

// resolve follows links. After one that the user could have made, the path must end within the user's home.
func (f keyFile) resolve(view host.View, name string) (string, error) {
	const maxLinks = 40
	if !path.IsAbs(name) {
		return "", fmt.Errorf("%q, the home of %s, is not an absolute path", f.account.Home, f.account.Name)
	}
	at, rest, suspect := "/", name, ""
	for links := 0; rest != ""; {
		var element string
		element, rest, _ = strings.Cut(rest, "/")
		next := path.Join(at, element)
		info, err := view.Lstat(next)
		if err != nil && !host.IsMissing(err) {
			return "", err
		}
		if !info.IsLink() {
			at = next
			continue
		}
		links++
		if links > maxLinks {
			return "", fmt.Errorf("%s: %w", name, syscall.ELOOP)
		}
		if f.controls(view, next, info) {
			suspect = next
		}
		rest = info.Target + "/" + rest
		if path.IsAbs(info.Target) {
			at = "/"
		}
	}
	if suspect != "" && !f.inHome(at) {
		return "", fmt.Errorf("refusing to follow the link %s out of the home of %s", suspect, f.account.Name)
	}
	return at, nil
}

func (f keyFile) controls(view host.View, name string, link host.Info) bool {
	folder, err := view.Lstat(path.Dir(name))
	return err != nil || (f.account.UID != 0 && f.inHome(name)) ||
		!host.Trusted(link.Owner.UID) || !host.Trusted(folder.Owner.UID) || folder.Mode&0o002 != 0
}

// update proposes what change makes of the file. The changes that it returns are reported in place of a diff.
func (f keyFile) update(ctx context.Context, env *state.Env, change func(*edit.Text) report.Changes) (state.Plan, error) {
	env.Quotes(f.path)
	old, write, err := f.read(env)
	missing := host.IsMissing(err)
	if err != nil && !missing {
		return state.Plan{}, err
	}
	if err := files.CheckText(f.path, old); err != nil {
		return state.Plan{}, err
	}
	text := edit.Parse(old)
	changes := change(text)
	if len(changes) == 0 {
		return state.Plan{Comment: f.path + " is in the correct state"}, nil
	}
	if missing {
		write, err = f.create(ctx, env)
		if err != nil {
			return state.Plan{}, err
		}
	}
	write.Path, write.Content = f.path, host.Text(text.String())
	return state.Plan{Comment: "Update " + f.path, Changes: changes}, env.Host.Propose(write)
}

// read takes the owner and mode from the open file. If the user has swapped in a link since it was located,
// what is written back is then no more readable than what was read.
func (f keyFile) read(env *state.Env) (string, host.WriteFile, error) {
	info, err := env.Host.Lstat(f.path)
	if err != nil {
		return "", host.WriteFile{}, err
	}
	write := host.WriteFile{Mode: info.Mode.Perm(), Owner: info.Owner}
	content, err := env.Host.Open(f.path)
	if err != nil {
		return "", write, err
	}
	text, err := host.Content{Size: content.Size, Open: func() (io.ReadCloser, error) {
		reader, err := content.Open()
		if file, onDisk := reader.(*os.File); onDisk && err == nil {
			var opened fs.FileInfo
			opened, err = file.Stat()
			if err == nil {
				raw := opened.Sys().(*syscall.Stat_t)
				write.Mode, write.Owner = opened.Mode().Perm(), host.Owner{UID: int(raw.Uid), GID: int(raw.Gid)}
			}
		}
		return reader, err
	}}.Read()
	return text, write, err
}

// create proposes the missing folders. Those outside the home are shared, and so are not given to the user.
func (f keyFile) create(ctx context.Context, env *state.Env) (host.WriteFile, error) {
	if f.account == nil {
		return host.WriteFile{Mode: 0o644, Owner: host.NoOwner}, files.MakeParents(env, f.path, true, files.Owner{}, state.Mode{})
	}
	var err error
	owner := files.OwnerOf(host.Owner{UID: f.account.UID, GID: f.account.GID})
	if env.Host.Staged() {
		owner, err = files.Ownership{User: strconv.Itoa(f.account.UID), Group: strconv.Itoa(f.account.GID)}.Resolve(ctx, env)
	} else if _, absence := env.Host.Stat(f.home); f.inHome(f.path) && host.IsMissing(absence) {
		err = state.Missing("%s, the home of %s, does not exist", f.home, f.account.Name)
	}
	if err == nil && f.inHome(f.path) {
		err = files.MakeParents(env, f.home, false, files.Owner{}, state.Mode{})
		if err == nil {
			err = files.MakeParents(env, f.path, true, owner, files.Mode(0o700))
		}
	} else if err == nil {
		err = files.MakeParents(env, f.path, true, files.Owner{}, state.Mode{})
	}
	return host.WriteFile{Mode: 0o600, Owner: owner.IDs()}, err
}
