package host

import (
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// Info describes what is at a path.
type Info struct {
	Mode     fs.FileMode // type and permissions
	Owner    Owner
	Size     int64
	Modified time.Time
	Accessed time.Time
	Target   string    // of a symbolic link
	Device   uint64    // of its file system; a Move cannot leave that
	Changed  time.Time // when its inode last changed on disk, which no program can set back
	Inode    uint64    // 0 for what is yet to be written
	Number   uint64    // of a device

	shared inode // set only for a file with several hard links
	names  int   // how many of those it has
}

type inode struct{ device, number uint64 }

// IsDir reports whether it is a folder.
func (i Info) IsDir() bool { return i.Mode.IsDir() }

// IsLink reports whether it is a symbolic link.
func (i Info) IsLink() bool { return i.Mode&fs.ModeSymlink != 0 }

// IsFile reports whether it is a regular file.
func (i Info) IsFile() bool { return i.Mode.IsRegular() }

// fileSystem answers for canonical paths: absolute, clean, and with no link before the last element.
type fileSystem interface {
	lstat(path string) (Info, error)
	open(path string) Content
	list(path string) ([]string, error)
}

// disk is the real file system below root, which is empty for the live system.
type disk struct {
	abandonment
	root string
	// folders spares a system call for each element of each path. It is dropped whenever the disk may have changed.
	folders map[string]Info
}

func (d *disk) lstat(path string) (Info, error) {
	if info, ok := d.folders[path]; ok {
		return info, nil
	}
	before := d.abandoned.Load()
	stat, err := os.Lstat(d.root + path)
	d.exitIfAbandonedSince(before)
	if err != nil {
		return Info{}, err
	}
	raw := stat.Sys().(*syscall.Stat_t)
	info := Info{Mode: stat.Mode(), Owner: Owner{int(raw.Uid), int(raw.Gid)}, Size: stat.Size(), Modified: stat.ModTime()}
	info.Device, info.Changed = inodeOf(raw)
	info.Inode, info.Number = raw.Ino, uint64(raw.Rdev) //nolint:unconvert // not on every system
	info.Accessed = accessedOf(raw)
	switch {
	case info.IsLink():
		info.Target, err = os.Readlink(d.root + path)
	case info.IsDir():
		d.folders[path] = info
	case raw.Nlink > 1:
		info.shared, info.names = inode{info.Device, raw.Ino}, int(raw.Nlink)
	}
	return info, err
}

func (d *disk) open(path string) Content {
	return Content{Open: func() (io.ReadCloser, error) {
		// Whoever can write to the folder might have put a link or a FIFO there since lstat.
		return openDirect(d.root+path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK)
	}}
}

func (d *disk) list(path string) ([]string, error) {
	defer d.exitIfAbandonedSince(d.abandoned.Load())
	folder, err := os.Open(d.root + path)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdirnames(0)
}

// emptyDisk is a file system that has only its root.
type emptyDisk struct{}

func (emptyDisk) lstat(path string) (Info, error) {
	if path == "/" {
		return Info{Mode: fs.ModeDir | 0o755, Owner: Owner{os.Geteuid(), os.Getegid()}}, nil
	}
	return Info{}, pathError("lstat", path, syscall.ENOENT)
}

func (emptyDisk) open(string) Content           { return Text("") }
func (emptyDisk) list(string) ([]string, error) { return nil, nil }

func pathError(op, path string, err error) error { return &fs.PathError{Op: op, Path: path, Err: err} }
