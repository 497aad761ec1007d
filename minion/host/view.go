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

// maxLinks is the kernel's limit on links followed in one path.
const maxLinks = 40

// ErrStaged means that the live system was needed, and the node is only staged in a folder.
var ErrStaged = errors.New("needs the live system")

// View reads the host as the steps so far leave it, whether or not they have been carried out.
type View struct {
	host  *Host
	files fileSystem
}

// Disk returns the host without the steps that are pending.
func (h *Host) Disk() View { return View{h, h.pending.below} }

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
// A draft remembers where a planted link has led it, and refuses steps there as it would through the link.
func (v View) Resolve(name string) (string, error) {
	var links []link
	at, _, err := v.trace(name, true, &links)
	if own, ok := v.files.(*layer); ok && own != &v.host.pending {
		if planted := v.firstPlanted(links); planted != nil {
			own.planted = append(own.planted, &plantedError{planted.link, cmp.Or(at, planted.target)})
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
	v.host.pending.sight.add(Reads{Listed: []string{at}})
	names, err := v.files.list(at)
	slices.Sort(names)
	return names, err
}

// Query runs a program that only looks at the system. It does not see steps that a dry run has left out.
func (v View) Query(ctx context.Context, command process.Command) (process.Result, error) {
	if v.host.staged {
		return process.Result{}, ErrStaged
	}
	v.exitIfAbandoned()
	v.host.pending.dropRecent()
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

// Awaits reports whether a dry run has left out an action with unforeseen effects of this kind.
func (v View) Awaits(kind Unforeseen) bool {
	v.exitIfAbandoned()
	return v.host.awaited[kind]
}

// Fact returns what an earlier action assumed under key.
func Fact[T any](v View, key any) (T, bool) {
	v.exitIfAbandoned()
	fact, ok := v.host.facts[key].(T)
	return fact, ok
}

// Gathered returns the value under key that the plans of a run add to. It starts as the zero value.
func Gathered[T any](v View, key any) *T {
	gathered, ok := Fact[*T](v, key)
	if !ok {
		gathered = new(T)
		v.host.facts.Assume(key, gathered)
	}
	return gathered
}

// Memo returns what query returns, asking again only after the host has been changed.
func Memo[T any](v View, key any, query func() (T, error)) (T, error) {
	v.exitIfAbandoned()
	known := v.host.memos[key]
	if answer, ok := known.answer.(T); ok {
		v.host.pending.sight.add(known.sight)
		return answer, nil
	}
	var sight Reads
	outer := v.host.Record(&sight)
	defer func() { v.exitIfAbandoned(); v.host.Record(outer); outer.add(sight) }()
	answer, err := query()
	v.exitIfAbandoned()
	if err == nil {
		v.host.memos[key] = memo{answer, sight}
	}
	return answer, err
}

// Within reports whether a clean path is a folder, or lies below it.
func Within(name, folder string) bool {
	return strings.HasPrefix(name+"/", strings.TrimSuffix(folder, "/")+"/")
}

// IsMissing reports whether err means that nothing is at a path.
func IsMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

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
	defer func() { v.exitIfAbandoned(); v.host.pending.sight.see(at) }()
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
			v.host.pending.sight.see(next)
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
			v.host.pending.sight.see(next)
			return "", Info{}, pathError("resolve", next, syscall.ENOTDIR)
		default:
			at = next
		}
	}
	info, err := v.files.lstat(at)
	return at, info, err
}
