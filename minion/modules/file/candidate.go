package file

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// candidate is the temporary file that check_cmd gets. It looks as the real one will, since checkers such as sshd mind that.
type candidate struct {
	dir, suffix string
	mode        fs.FileMode
	owner       host.Owner
	hidden      bool // its mode alone would show it to users who must not see it
}

func (d *destination) candidate(env *state.Env, spec files.Spec, quiet bool) candidate {
	c := candidate{dir: d.TmpDir, suffix: d.TmpExt, mode: 0o600, owner: spec.Owner.IDs()}
	if info, err := env.Host.Stat(spec.Path); err == nil {
		c.mode, c.owner = info.Mode, c.owner.Or(info.Owner)
	}
	c.mode = spec.Mode.Or(c.mode).Perm()
	c.hidden = c.dir == "" && (quiet || !env.Host.WorldReadable(path.Join(path.Dir(spec.Path), host.TemporaryPrefix)))
	return c
}

// with calls use while the file exists.
func (c candidate) with(content host.Content, use func(name string) error) (err error) {
	if c.hidden {
		c.dir, err = os.MkdirTemp("", host.TemporaryPrefix)
		if err != nil {
			return err
		}
		defer os.RemoveAll(c.dir)
	}
	file, err := os.CreateTemp(c.dir, host.TemporaryPrefix+"*"+strings.ReplaceAll(c.suffix, "*", ""))
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = content.WriteTo(file)
	// A dry run may lack the right, or the account that an earlier state makes.
	if failure := file.Chown(max(c.owner.UID, host.Unset), max(c.owner.GID, host.Unset)); !errors.Is(failure, fs.ErrPermission) {
		err = errors.Join(err, failure)
	}
	if err = errors.Join(err, file.Chmod(c.mode), file.Close()); err != nil {
		return err
	}
	return use(file.Name())
}
