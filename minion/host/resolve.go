package host

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"syscall"
)

// maxLinks is the kernel's limit on links followed in one path.
const maxLinks = 40

func (v View) canonical(name string, follow bool) (string, error) {
	at, _, err := v.walk(name, follow)
	if errors.Is(err, fs.ErrNotExist) {
		return at, nil
	}
	return at, err
}

func (v View) walkToRead(name string) (string, Info, error) {
	var links []link
	at, info, err := v.trace(name, true, &links)
	if err == nil {
		err = v.refuseRead(at, info, links)
	}
	return at, info, err
}

// walk resolves links itself, so that they lead to pending files and never out of a staging root.
// If the path does not exist, it still returns where the path would be.
func (v View) walk(name string, follow bool) (string, Info, error) { return v.trace(name, follow, nil) }

// trace is walk, and adds the links of other users that it follows to foreign, which may be nil.
func (v View) trace(name string, follow bool, foreign *[]link) (at string, _ Info, _ error) {
	v.exitIfAbandoned()
	defer func() { v.exitIfAbandoned(); v.host.pending.reads.addPath(at) }()
	if !path.IsAbs(name) {
		return "", Info{}, fmt.Errorf("%q is not an absolute path", name)
	}
	if recent := &v.host.pending.recent; recent.path == name && recent.draft == v.files {
		return name, recent.info, nil
	}
	at, rest, links, clean := "/", strings.TrimRight(name, "/"), 0, path.Clean(name) == name
	for rest != "" {
		var element, next string
		element, rest, _ = strings.Cut(strings.TrimLeft(rest, "/"), "/")
		if clean && links == 0 {
			next = strings.TrimSuffix(name[:len(name)-len(rest)], "/")
		} else {
			next = path.Join(at, element)
		}
		info, err := v.files.lstat(next)
		switch {
		case err != nil:
			return path.Join(next, rest), Info{}, err
		case info.IsLink() && (follow || rest != ""):
			v.host.pending.reads.addPath(next)
			links++
			if links > maxLinks {
				return "", Info{}, pathError("resolve", name, syscall.ELOOP)
			}
			if foreign != nil && !Trusted(info.Owner.UID) {
				*foreign = append(*foreign, link{next, info.Owner.UID})
			}
			if path.IsAbs(info.Target) {
				at = "/"
			}
			rest = strings.TrimRight(info.Target+"/"+rest, "/")
		case rest == "":
			v.remember(next, info)
			return next, info, nil
		case !info.IsDir():
			v.host.pending.reads.addPath(next)
			return "", Info{}, pathError("resolve", next, syscall.ENOTDIR)
		default:
			at = next
		}
	}
	info, err := v.files.lstat(at)
	return at, info, err
}
