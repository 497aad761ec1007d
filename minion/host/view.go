package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"kmaster/minion/system/process"
)

// ErrStaged means that the live system was needed, and the node is only staged in a folder.
var ErrStaged = errors.New("needs the live system")

// View reads the host as the steps so far leave it, whether or not they have been carried out.
type View struct {
	host  *Host
	files fileSystem
}

// Disk returns the host without the steps that are pending.
func (h *Host) Disk() View { return View{h, h.pending.below} }

// Disk returns the host without the steps that are pending.
func (v View) Disk() View { return v.host.Disk() }

// Staged reports whether the node is a folder, with no running system behind it.
func (v View) Staged() bool { return v.host.staged }

// Lstat describes a path, without following a link at its end.
func (v View) Lstat(name string) (Info, error) {
	_, info, err := v.walk(name, false)
	return info, err
}

// Stat describes what a path leads to.
func (v View) Stat(name string) (Info, error) {
	_, info, err := v.walk(name, true)
	return info, err
}

// Resolve follows every link in a path. The path need not exist.
// A draft remembers where an unsafe link has led it, and refuses steps there as it would through the link.
func (v View) Resolve(name string) (string, error) {
	var links []link
	at, _, err := v.trace(name, true, &links)
	if own, ok := v.files.(*layer); ok && own != &v.host.pending {
		if unsafeLink := v.firstUnsafeLink(links); unsafeLink != nil {
			own.unsafeLinks = append(own.unsafeLinks, &unsafeLinkError{unsafeLink.link, cmp.Or(at, unsafeLink.target)})
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return at, nil
	}
	return at, err
}

// Open returns the content of the regular file that a path leads to.
func (v View) Open(name string) (Content, error) {
	at, info, err := v.walkToRead(name)
	if err != nil {
		return Content{}, err
	}
	if !info.IsFile() {
		return Content{}, fmt.Errorf("%s is not a regular file", name)
	}
	if opened := v.host.opened; len(opened) == 0 || opened[len(opened)-1] != at {
		v.host.opened = append(v.host.opened, at)
	}
	content := v.files.open(at)
	content.Size = info.Size
	return content, nil
}

// ReadFile returns the text of the regular file that a path leads to.
func (v View) ReadFile(name string) (string, error) {
	content, err := v.Open(name)
	if err != nil {
		return "", err
	}
	return content.Read()
}

// ReadDir returns the sorted names in the folder that a path leads to.
func (v View) ReadDir(name string) ([]string, error) {
	at, info, err := v.walkToRead(name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, pathError("list", name, syscall.ENOTDIR)
	}
	v.host.pending.reads.add(Reads{Listed: []string{at}})
	names, err := v.files.list(at)
	slices.Sort(names)
	return names, err
}

// WorldReadable reports whether every user may read what a path leads to: others may enter each folder on the way,
// and read the file. What does not exist hides nothing. The folder of a staged node, and all above it, do not count.
func (v View) WorldReadable(name string) bool {
	at, info, err := v.walk(name, true)
	if err == nil && !info.IsDir() && info.Mode&0o004 == 0 || err != nil && !IsMissing(err) {
		return false
	}
	for folder := path.Dir(at); path.IsAbs(folder) && folder != "/"; folder = path.Dir(folder) {
		if info, err := v.files.lstat(folder); err == nil && info.Mode&0o001 == 0 {
			return false
		}
	}
	return true
}

// Query runs a program that only looks at the system. It does not see steps that a dry run has left out.
func (v View) Query(ctx context.Context, command process.Command) (process.Result, error) {
	if v.host.staged {
		return process.Result{}, ErrStaged
	}
	v.exitIfAbandoned()
	v.host.pending.dropRecent()
	command.Inherited = v.host.environ
	return process.Run(ctx, command)
}

// Pending reports whether a step that has not been carried out changes the path or anything below it.
func (v View) Pending(name string) bool {
	for _, follow := range []bool{false, true} {
		if at, err := v.canonical(name, follow); err == nil {
			if n, hidden := v.host.pending.find(at); hidden || (n != nil && (n.info != nil || len(n.children) > 0)) {
				return true
			}
		}
	}
	return false
}

// Within reports whether a clean path is a folder, or lies below it.
func Within(name, folder string) bool {
	return strings.HasPrefix(name+"/", strings.TrimSuffix(folder, "/")+"/")
}

// IsMissing reports whether err means that nothing is at a path.
func IsMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
