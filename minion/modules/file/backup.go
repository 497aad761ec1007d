package file

import (
	"errors"
	"strings"
	"time"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
	"kmaster/minion/store"
)

// backupChoice is the backup argument of states that write whole files.
type backupChoice bool

func (a *backupChoice) UnmarshalValue(v value.Value) error {
	*a = backupChoice(value.Truth(v))
	if bool(*a) && v != "minion" {
		return errors.New("want minion, or False")
	}
	return nil
}

func (a backupChoice) keep(env *state.Env, name string, old host.Content) error {
	if !a {
		return nil
	}
	return keepInDataDir(env, name+"_"+time.Now().UTC().Format("20060102T150405.000000Z"), old)
}

// backupSuffix is the backup argument of states that edit a file. Unless a suffix is asked for, the old version goes to
// the data folder: beside the file, kubelet or nginx would load it too.
type backupSuffix struct {
	off    bool
	suffix string
}

func (s *backupSuffix) UnmarshalValue(v value.Value) error {
	s.off = !value.Truth(v)
	s.suffix, _ = value.AsString(v)
	if strings.Contains(s.suffix, "/") {
		return errors.New("want a suffix such as .bak, or False")
	}
	return nil
}

func (s backupSuffix) keep(env *state.Env, name string, info host.Info, old host.Content) error {
	switch {
	case s.off:
		return nil
	case s.suffix == "":
		return keepInDataDir(env, name, old)
	}
	return env.Host.Propose(host.WriteFile{Path: name + s.suffix, Content: old, Mode: info.Mode & host.ModeBits, Owner: info.Owner})
}

func keepInDataDir(env *state.Env, name string, old host.Content) error {
	if env.Host.Staged() {
		return nil // the data folder is outside the staging root, and a backup has no place in an image
	}
	backup := env.DataDir.Path(store.FileBackups, name)
	if err := files.MakeParents(env, backup, true, files.Owner{}, files.Mode(0o700)); err != nil {
		return err
	}
	return env.Host.Propose(host.WriteFile{Path: backup, Content: old, Mode: 0o600, Owner: host.NoOwner})
}
