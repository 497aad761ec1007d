package host

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// layer is a file system as it will be once some steps are carried out. It records only the differences.
type layer struct {
	below fileSystem
	root  node
	// linked has the attributes that steps gave to files with several names, since those hold for every name.
	// A draft keeps none, so that a state sets each name.
	linked map[inode]Info
	reads  *Reads // of the host's own layer: where lookups are recorded, if anywhere

	recent      recentFile         // of the host's own layer
	unsafeLinks []*unsafeLinkError // of a draft: the links that Resolve has followed, and that no step may

	abandoned atomic.Bool // of a draft
}

// node is a path that a step touched, or a folder above one.
type node struct {
	children map[string]*node
	info     *Info   // nil: as below
	gone     bool    // removed
	replaced bool    // made anew, so nothing below shows through
	content  Content // of a replaced file
	inherits bool    // a replaced file has the extended attributes of the one on disk
}

// find returns the node at a path, if there is one, and whether a step hides what lies below it.
func (l *layer) find(at string) (n *node, hidden bool) {
	n = &l.root
	for name := range strings.SplitSeq(at[1:], "/") {
		if name == "" {
			break
		}
		if n = n.children[name]; n == nil {
			return nil, hidden
		}
		hidden = hidden || n.gone || n.replaced
	}
	return n, hidden
}

func (l *layer) touch(at string) *node {
	n := &l.root
	for name := range strings.SplitSeq(at[1:], "/") {
		if name == "" {
			break
		}
		if n.children[name] == nil {
			if n.children == nil {
				n.children = map[string]*node{}
			}
			n.children[name] = &node{}
		}
		n = n.children[name]
	}
	return n
}

func (l *layer) lstat(at string) (info Info, err error) {
	switch n, hidden := l.find(at); {
	case n != nil && n.info != nil:
		info = *n.info
	case hidden:
		return Info{}, pathError("lstat", at, syscall.ENOENT)
	default:
		info, err = l.below.lstat(at)
	}
	if latest, ok := l.linked[info.shared]; ok {
		return latest, nil
	}
	return info, err
}

func (l *layer) open(at string) Content {
	if n, _ := l.find(at); n != nil && n.replaced {
		return n.content
	}
	return l.below.open(at)
}

func (l *layer) list(at string) ([]string, error) {
	n, hidden := l.find(at)
	names := map[string]bool{}
	if !hidden {
		below, err := l.below.list(at)
		if err != nil || n == nil {
			return below, err
		}
		for _, name := range below {
			names[name] = true
		}
	}
	for name, child := range n.children {
		if child.gone {
			delete(names, name)
		} else {
			names[name] = true
		}
	}
	return slices.Collect(maps.Keys(names)), nil
}

// record shows the effect of a file step whose paths are canonical and that check has accepted.
func (l *layer) record(step Step) error {
	l.dropRecent()
	switch s := step.(type) {
	case WriteFile:
		return l.create(s.Path, Info{Mode: s.Mode, Owner: s.Owner, Size: s.Content.Size}, s.Content)
	case MakeDir:
		return l.create(s.Path, Info{Mode: fs.ModeDir | s.Mode, Owner: s.Owner}, Content{})
	case MakeLink:
		return l.create(s.Path, Info{Mode: fs.ModeSymlink | fs.ModePerm, Owner: s.Owner, Target: s.Target}, Content{})
	case MakeHardLink:
		return l.recordHardLink(s)
	case MakeNode:
		return l.create(s.Path, Info{Mode: s.Mode, Owner: s.Owner, Number: s.Number}, Content{})
	case RemoveEmptyDir:
		*l.touch(s.Path) = node{gone: true}
	case SetAttributes:
		return l.update(s.Path, func(info *Info) {
			info.Owner = s.Owner.Or(info.Owner)
			if !info.IsLink() {
				info.Mode = info.Mode.Type() | s.Mode
			}
		})
	case SetTimes:
		return l.update(s.Path, func(info *Info) {
			if !s.Modified.IsZero() {
				info.Modified = s.Modified
			}
			if !s.Accessed.IsZero() {
				info.Accessed = s.Accessed
			}
		})
	case Remove:
		*l.touch(s.Path) = node{gone: true}
	case Move:
		moved, err := l.snapshot(s.From)
		if err != nil {
			return err
		}
		*l.touch(s.To), *l.touch(s.From) = *moved, node{gone: true}
	}
	return nil
}

func (l *layer) create(at string, info Info, content Content) error {
	parent, err := l.lstat(path.Dir(at))
	if err != nil {
		return err
	}
	info.Owner, info.Modified, info.Device = info.Owner.Or(ownerWithin(parent)), time.Now(), parent.Device
	*l.touch(at) = node{info: &info, replaced: true, content: content}
	return nil
}

// ownerWithin returns the owner that the kernel gives to what this process creates in a folder.
func ownerWithin(folder Info) Owner {
	if folder.Mode&fs.ModeSetgid != 0 {
		return Owner{os.Geteuid(), folder.Owner.GID}
	}
	return Owner{os.Geteuid(), os.Getegid()}
}

func (l *layer) update(at string, change func(*Info)) error {
	info, err := l.lstat(at)
	if err != nil {
		return err
	}
	change(&info)
	l.touch(at).info = &info
	if _, isDraft := l.below.(*layer); !isDraft && info.shared != (inode{}) {
		if l.linked == nil {
			l.linked = map[inode]Info{}
		}
		l.linked[info.shared] = info
	}
	return nil
}

// snapshot describes a path and all below it as nodes that can stand anywhere.
func (l *layer) snapshot(at string) (*node, error) {
	info, err := l.lstat(at)
	if err != nil {
		return nil, err
	}
	n := &node{info: &info, replaced: true, content: l.open(at), children: map[string]*node{}}
	if !info.IsDir() {
		return n, nil
	}
	names, err := l.list(at)
	for _, name := range names {
		if n.children[name], err = l.snapshot(path.Join(at, name)); err != nil {
			break
		}
	}
	return n, err
}

// Or fills the IDs that are Unset from fallback.
func (o Owner) Or(fallback Owner) Owner {
	if o.UID == Unset {
		o.UID = fallback.UID
	}
	if o.GID == Unset {
		o.GID = fallback.GID
	}
	return o
}
