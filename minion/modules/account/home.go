package account

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

const (
	// noHome is Debian's home for accounts that must not have one.
	noHome   = "/nonexistent"
	skeleton = "/etc/skel"
)

// planHome creates the missing home of a user that exists. For a new user, useradd does that,
// and a dry run proposes the same files so that later states see them.
func (c *userChange) planHome() error {
	home := path.Clean(c.now.Home)
	if !c.CreateHome || home == noHome || !path.IsAbs(home) {
		return nil
	}
	if _, err := c.env.Host.Lstat(home); !host.IsMissing(err) {
		return err
	}
	if err := c.env.Host.RefuseUnsafeLinks(home); err != nil || (c.old == nil && !c.env.DryRun) {
		return err
	}
	mode, err := homeMode(c.env.Host.View)
	if err == nil {
		err = files.MakeParents(c.env, home, true, files.Owner{}, state.Mode{})
	}
	if err != nil {
		return err
	}
	owner := host.Owner{UID: c.now.UID, GID: c.now.GID}
	if c.old != nil {
		c.changes["home"] = home
		return c.env.Host.Propose(host.MakeDir{Path: home, Mode: 0o755, Owner: owner})
	}
	if err := c.env.Host.Propose(host.MakeDir{Path: home, Mode: mode, Owner: owner}); err != nil {
		return err
	}
	return copySkeleton(c.env.Host, home, owner)
}

func homeMode(view host.View) (fs.FileMode, error) {
	mode, modeErr := loginDefault(view, "HOME_MODE")
	mask, maskErr := loginDefault(view, "UMASK")
	bits, err := strconv.ParseUint(cmp.Or(mode, mask, "022"), 8, 9)
	if mode == "" {
		bits = 0o777 &^ bits
	}
	return fs.FileMode(bits), errors.Join(modeErr, maskErr, err)
}

func copySkeleton(draft *host.Draft, home string, owner host.Owner) error {
	if _, err := draft.Stat(skeleton); host.IsMissing(err) {
		return nil
	}
	return files.Walk(draft.View, skeleton, func(name string, info host.Info, _ int) error {
		to, mode := home+strings.TrimPrefix(name, skeleton), info.Mode&host.ModeBits
		switch {
		case info.IsDir():
			return draft.Propose(host.MakeDir{Path: to, Mode: mode, Owner: owner})
		case info.IsLink():
			return draft.Propose(host.MakeLink{Path: to, Target: info.Target, Owner: owner})
		}
		content, err := draft.Open(name)
		if err != nil {
			return err
		}
		return draft.Propose(host.WriteFile{Path: to, Content: content, Mode: mode, Owner: owner})
	})
}
