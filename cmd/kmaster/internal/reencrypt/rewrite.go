package reencrypt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"kmaster/internal/api/client"
	"kmaster/internal/base/diag"
	"kmaster/internal/base/durable"
	"kmaster/internal/salt/secret"
)

// Change is a file with its new text.
type Change struct {
	Name       string `json:"file"`
	Values     int    `json:"values"`
	PublicKeys int    `json:"public_keys"`
	Text       string `json:"-"`

	old File
}

// Plan returns the files that change, and the values of the pillar that no key opens.
func Plan(files []File, by client.Reencrypted) (changes []Change, unreadable diag.List) {
	for _, file := range files {
		change := Change{Name: file.Name, Text: secret.Substitute(file.Text, by.Values), old: file}
		for _, value := range file.Values {
			switch renewed := by.Values[value.Text]; {
			case renewed == "" && file.InPillar:
				unreadable = append(unreadable, diag.At(value.Pos, "%v", whyUnreadable(value.Text)))
			case renewed != "" && renewed != value.Text:
				change.Values++
			}
		}
		for _, former := range by.Former {
			change.PublicKeys += strings.Count(change.Text, former)
			change.Text = strings.ReplaceAll(change.Text, former, by.Recipient)
		}
		if change.Text != file.Text {
			changes = append(changes, change)
		}
	}
	return changes, unreadable
}

func whyUnreadable(text string) error {
	if _, err := secret.Parse(text); err != nil {
		return err
	}
	return secret.ErrOtherKey
}

// Write replaces each file atomically, and none until all the new texts are on disk. A kill between two files leaves a
// tree that works, since both keys open values until that is applied.
func Write(changes []Change) (err error) {
	var staged []string
	defer func() {
		for _, path := range staged {
			err = errors.Join(err, os.Remove(path))
		}
	}()
	for _, change := range changes {
		path, err := change.stage()
		if path != "" {
			staged = append(staged, path)
		}
		if err != nil {
			return fmt.Errorf("%s: %w; no file was changed", change.Name, err)
		}
	}
	for _, change := range changes {
		if err := os.Rename(staged[0], change.old.path); err != nil {
			return err
		}
		staged = staged[1:]
		if err := durable.SyncDir(filepath.Dir(change.old.path)); err != nil {
			return err
		}
	}
	return nil
}

// stage writes the new text beside the file, with its mode and owner, and returns where.
func (c Change) stage() (string, error) {
	info, err := os.Stat(c.old.path)
	if err != nil {
		return "", err
	}
	if now, err := os.ReadFile(c.old.path); err != nil {
		return "", err
	} else if string(now) != c.old.Text {
		return "", errors.New("it has been edited meanwhile")
	}
	file, err := os.CreateTemp(filepath.Dir(c.old.path), durable.TemporaryPrefix)
	if err != nil {
		return "", err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok {
		// Whoever may write to the folder may replace the file, if not always give it away.
		if err = file.Chown(int(owner.Uid), int(owner.Gid)); errors.Is(err, fs.ErrPermission) {
			_, err = file.Chown(-1, int(owner.Gid)), nil
		}
	}
	_, writeErr := file.WriteString(c.Text)
	return file.Name(), errors.Join(err, writeErr, file.Chmod(info.Mode()), file.Sync(), file.Close())
}
