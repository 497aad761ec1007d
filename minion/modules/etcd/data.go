package etcd

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kmaster/internal/base/durable"
	"kmaster/minion/kit/files"
)

// timeLayout is a time in the name of a file. It sorts by age.
const timeLayout = "20060102T150405Z"

// dataFolders is the arguments that say where a member has its data.
type dataFolders struct {
	Dir    string `arg:"data_dir" doc:"etcd's data-dir."`
	WALDir string `arg:"wal_dir" doc:"etcd's wal-dir, if it has one."`
}

func (d *dataFolders) checkFolders() (err error) {
	if d.Dir, err = files.Absolute("data_dir", d.Dir); err == nil && d.WALDir != "" {
		d.WALDir, err = files.Absolute("wal_dir", d.WALDir)
	}
	return err
}

// folders returns those that hold the data, the one with the log first. Dir itself may be a mount point.
func (d *dataFolders) folders() []string {
	member := filepath.Join(d.Dir, "member")
	if d.WALDir != "" {
		return []string{d.WALDir, member}
	}
	return []string{member}
}

// hasData goes by the log, as etcd does. A start that has failed leaves the rest behind.
func (d *dataFolders) hasData() (bool, error) {
	log := d.WALDir
	if log == "" {
		log = filepath.Join(d.Dir, "member", "wal")
	}
	entries, err := os.ReadDir(log)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), ".wal") }), unlessMissing(err)
}

// existing returns the folders that are there.
func (d *dataFolders) existing() (found []string, err error) {
	for _, folder := range d.folders() {
		if _, err := os.Lstat(folder); err == nil {
			found = append(found, folder)
		} else if unlessMissing(err) != nil {
			return nil, err
		}
	}
	return found, nil
}

func asideName(folder, when string) string { return folder + ".old-" + when }

// moveAside returns the folders' new names.
func (d *dataFolders) moveAside() (moved []string, err error) {
	folders, err := d.existing()
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		when := time.Now().UTC()
		for exists(asideName(folder, when.Format(timeLayout))) {
			when = when.Add(time.Second)
		}
		aside := asideName(folder, when.Format(timeLayout))
		if err := rename(folder, aside); err != nil {
			return moved, err
		}
		moved = append(moved, aside)
	}
	return moved, nil
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(to))
}
