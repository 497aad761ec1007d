// Package datadir gives a daemon sole use of a private folder whose format it knows.
package datadir

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"kmaster/internal/base/durable"
	"kmaster/internal/base/shellquote"
)

const (
	formatFile = "format"
	lockFile   = "daemon.lock"
)

var errNoFolder = errors.New("no data folder is given: pass --data-dir")

// Open makes and locks the data folder of the named program. A folder of another program or of a newer format
// is refused untouched.
func Open(dir, program string, version int) (io.Closer, error) {
	if dir == "" {
		return nil, errNoFolder
	}
	if err := makePrivate(dir); err != nil {
		return nil, unusable(dir, err)
	}
	marked, err := checkFormat(filepath.Join(dir, formatFile), program, version)
	if err != nil {
		return nil, unusable(dir, err)
	}
	lock, err := durable.TryLock(filepath.Join(dir, lockFile))
	if errors.Is(err, durable.ErrLocked) {
		return nil, fmt.Errorf("the data folder %s is in use by another %s: stop that one, or give this one its own --data-dir", dir, program)
	}
	if err != nil {
		return nil, unusable(dir, err)
	}
	if marked {
		return lock, nil
	}
	if err := writeFormat(dir, program, version); err != nil {
		lock.Close()
		return nil, errors.Join(err, os.Remove(filepath.Join(dir, lockFile)))
	}
	return lock, nil
}

// Check changes and locks nothing. It refuses a folder that this user can neither write to nor make, and one of another
// program or of a newer format.
func Check(dir, program string, version int) error {
	if dir == "" {
		return errNoFolder
	}
	nearest := dir
	if missing := missingFolders(dir); len(missing) > 0 {
		nearest = filepath.Dir(missing[len(missing)-1])
	}
	const writeAndEnter = 0o3
	_, err := checkFormat(filepath.Join(dir, formatFile), program, version)
	return unusable(dir, cmp.Or(err, syscall.Access(nearest, writeAndEnter)))
}

func unusable(dir string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("this user may not write to the data folder %s: use sudo, or pass --data-dir with a folder of your own", dir)
	case errors.Is(err, syscall.ENOTDIR):
		return fmt.Errorf("the data folder %s is a file, or lies under one: pass --data-dir with a folder", dir)
	}
	return fmt.Errorf("the data folder %s: %w", dir, err)
}

func writeFormat(dir, program string, version int) error {
	return durable.WriteFile(filepath.Join(dir, formatFile), fmt.Appendf(nil, "%s %d\n", program, version), 0o600)
}

// makePrivate closes only a new or empty folder to others: one that is in use may be shared on purpose,
// and what the daemons put in it is private anyway.
func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	if owner != os.Geteuid() && owner != 0 {
		name := "#" + strconv.Itoa(owner)
		if account, err := user.LookupId(name[1:]); err == nil {
			name = account.Username
		}
		return fmt.Errorf("it belongs to user %s, who could read and replace the keys in it: run this as that user (runuser -u %s -- ...), or use another --data-dir", name, shellquote.Quote(name))
	}
	entries, err := os.ReadDir(dir)
	switch {
	case err != nil:
		return err
	case len(entries) == 0 && owner == os.Geteuid() && info.Mode()&fs.ModeSticky == 0:
		if err := os.Chmod(dir, 0o700); err != nil {
			return err
		}
		return durable.SyncDir(filepath.Dir(dir))
	case info.Mode().Perm()&0o002 != 0:
		return errors.New("anyone can write to it: use a folder of its own, with mode 0700")
	}
	return nil
}

func checkFormat(path, program string, version int) (marked bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var owner string
	var found int
	switch _, err := fmt.Sscan(string(data), &owner, &found); {
	case err != nil:
		return false, fmt.Errorf("%s is damaged. If this %s last used the folder, write the line `%[2]s %[3]d` into that file; nothing else is in it", path, program, version)
	case owner == unfinished:
		return false, errors.New("a restore into it has not finished: if none is running, empty the folder and restore again")
	case owner != program:
		return false, fmt.Errorf("it belongs to %s, not to %s: give each program its own --data-dir", owner, program)
	case found != version:
		return false, fmt.Errorf("it has format %d, and this %s reads format %d: upgrade %s", found, program, version, program)
	}
	return true, nil
}

// Sub makes a private folder inside a data folder, durably, and returns its path.
func Sub(dir, name string) (string, error) {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", durable.Explain(dir, err)
	}
	return path, durable.SyncDir(dir)
}
