package calls

import (
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"path"
	"slices"
	"strings"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/state"
)

var hashes = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
}

func (n *Node) fileDetailFunctions() map[string]function {
	view := n.host.View()
	ofFile := func(answer func(context.Context, host.Info) value.Value) function {
		return func(ctx context.Context, args jinja.Args) (value.Value, error) {
			name, follow := "", true
			if err := args.Unpack("path", &name, "follow_symlinks?", &follow); err != nil {
				return nil, err
			}
			stat := view.Lstat
			if follow {
				stat = view.Stat
			}
			info, err := stat(name)
			if err != nil {
				return nil, err
			}
			return answer(ctx, info), nil
		}
	}
	return map[string]function{
		"file.get_mode": ofFile(func(_ context.Context, info host.Info) value.Value { return state.Octal(info.Mode) }),
		"file.get_uid":  ofFile(func(_ context.Context, info host.Info) value.Value { return info.Owner.UID }),
		"file.get_gid":  ofFile(func(_ context.Context, info host.Info) value.Value { return info.Owner.GID }),
		"file.get_user": ofFile(func(ctx context.Context, info host.Info) value.Value {
			if user, err := accounts.LookupUser(ctx, view, value.Str(info.Owner.UID)); err == nil {
				return user.Name
			}
			return info.Owner.UID
		}),
		"file.get_group": ofFile(func(ctx context.Context, info host.Info) value.Value {
			if group, err := accounts.LookupGroup(ctx, view, value.Str(info.Owner.GID)); err == nil {
				return group.Name
			}
			return info.Owner.GID
		}),
		"file.path_exists_glob": onName("path", func(_ context.Context, pattern string) (value.Value, error) {
			return n.anyMatch("/", strings.FieldsFunc(pattern, func(r rune) bool { return r == '/' })), nil
		}),
		"file.contains":   n.contains,
		"file.get_hash":   n.getHash,
		"file.check_hash": n.checkHash,
	}
}

// anyMatch reports whether a path below dir matches the globs, one for each element.
func (n *Node) anyMatch(dir string, globs []string) bool {
	if len(globs) == 0 {
		_, err := n.host.View().Lstat(dir)
		return err == nil
	}
	if !fnmatch.IsPattern(globs[0]) {
		return n.anyMatch(path.Join(dir, globs[0]), globs[1:])
	}
	names, _ := n.host.View().ReadDir(dir) // what cannot be listed holds no match
	return slices.ContainsFunc(names, func(name string) bool {
		return (name[0] != '.' || globs[0][0] == '.') && fnmatch.Match(globs[0], name) && n.anyMatch(path.Join(dir, name), globs[1:])
	})
}

func (n *Node) contains(_ context.Context, args jinja.Args) (value.Value, error) {
	var name string
	var wanted value.Value
	if err := args.Unpack("path", &name, "text", &wanted); err != nil {
		return nil, err
	}
	text, err := n.host.View().ReadFile(name)
	if host.IsMissing(err) {
		return false, nil
	}
	return strings.Contains(text, strings.TrimSpace(value.Str(wanted))), err
}

func (n *Node) getHash(_ context.Context, args jinja.Args) (value.Value, error) {
	name, form := "", "sha256"
	if err := args.Unpack("path", &name, "form?", &form); err != nil {
		return nil, err
	}
	return n.digest(name, form)
}

func (n *Node) checkHash(_ context.Context, args jinja.Args) (value.Value, error) {
	var name, wanted string
	if err := args.Unpack("path", &name, "file_hash", &wanted); err != nil {
		return nil, err
	}
	form, sum, named := strings.Cut(strings.ReplaceAll(strings.ToLower(wanted), ":", "="), "=")
	if !named {
		sum = form
		for candidate, create := range hashes {
			if create().Size()*2 == len(sum) {
				form = candidate
			}
		}
	}
	got, err := n.digest(name, form)
	return got == sum, err
}

func (n *Node) digest(name, form string) (string, error) {
	create, known := hashes[form]
	if !known {
		return "", fmt.Errorf("%q is not a kind of hash, such as sha256", form)
	}
	content, err := n.host.View().Open(name)
	if err != nil {
		return "", err
	}
	sum := create()
	_, err = content.WriteTo(sum)
	return hex.EncodeToString(sum.Sum(nil)), err
}
