package host

import (
	"io/fs"
	"os"
	"path"
	"syscall"
)

// MakeHardLink gives the regular file at Target another name, atomically replacing a link or a file.
type MakeHardLink struct{ Path, Target string }

// MakeNode creates a device or a named pipe, as the type in its mode says.
type MakeNode struct {
	Path   string
	Mode   fs.FileMode
	Owner  Owner
	Number uint64 // of a device
}

// RemoveEmptyDir deletes a folder. Unlike Remove, it fails if another program has put something there.
type RemoveEmptyDir struct{ Path string }

func (MakeHardLink) isStep()   {}
func (MakeNode) isStep()       {}
func (RemoveEmptyDir) isStep() {}

// IsHardLinked reports whether it is a file with several names.
func (i Info) IsHardLinked() bool { return i.shared != (inode{}) }

// SameFile reports whether both are names of one file on disk.
func (i Info) SameFile(other Info) bool {
	return i.Inode != 0 && i.Inode == other.Inode && i.Device == other.Device
}

func (d *Draft) checkHardLink(s MakeHardLink) (Step, error) {
	err := d.refuseUnsafeLinks(s.Target, true)
	if err != nil {
		return s, err
	}
	var info Info
	if s.Target, info, err = d.walk(s.Target, true); err != nil {
		return s, err
	}
	s.Path, err = d.replaceable(s.Path)
	switch {
	case err != nil:
	case !info.IsFile():
		err = pathError("link to", s.Target, syscall.EPERM)
	case !d.CanMove(s.Target, s.Path):
		err = pathError("link to", s.Target, syscall.EXDEV)
	}
	return s, err
}

func (l *layer) recordHardLink(s MakeHardLink) error {
	info, err := l.lstat(s.Target)
	if err == nil {
		*l.touch(s.Path) = node{info: &info, replaced: true, content: l.open(s.Target)}
	}
	return err
}

func (w *writer) makeHardLink(s MakeHardLink, temporary string) error {
	err := w.between(s.Target, temporary, (*os.Root).Link)
	if err != nil {
		return explain(s.Path, err)
	}
	return w.at(s.Path, func(folder *os.Root, name string) error {
		defer func() { _ = folder.Remove(path.Base(temporary)) }() // a rename onto another name of the same file leaves both
		return folder.Rename(path.Base(temporary), name)
	})
}

// makeNode has the owner and the mode in place before the name is.
func (w *writer) makeNode(s MakeNode, temporary string) error {
	return w.at(s.Path, func(folder *os.Root, name string) error {
		temporary := path.Base(temporary)
		err := mknod(folder, temporary, s)
		if err == nil {
			err = w.setAttributes(folder, temporary, SetAttributes{Path: s.Path, Mode: s.Mode & ModeBits, Owner: s.Owner})
		}
		if err != nil {
			return err
		}
		return folder.Rename(temporary, name)
	})
}

func removeEmptyDir(folder *os.Root, name string) error {
	if info, err := folder.Lstat(name); err == nil && !info.IsDir() {
		return syscall.ENOTDIR
	}
	return folder.Remove(name)
}
