package undo

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"kmaster/minion/host"
	"kmaster/minion/store"
	"kmaster/minion/system/systemd"
)

var (
	errChangedByOthers = errors.New("something else has changed it since the job did, so it is left as it is")
	errNotEmpty        = errors.New("the folder that the job made there holds files that it did not make")
)

// restoration is one path that the undo restores.
type restoration struct {
	original, found *snapshot
	err             error
	stays           bool // a folder that the job made, and that others have filled
}

// inspectPaths looks at every path, and marks those that someone else has changed.
func (u *undoer) inspectPaths(resumed bool) {
	byOthers := map[quotedPath]bool{}
	for _, at := range u.progress.ChangedByOthers {
		byOthers[at] = true
	}
	for _, original := range u.originals {
		r := &restoration{original: original}
		if r.found, r.err = snapshotAgain(original); r.err == nil && (byOthers[original.Path] || u.changedByOthers(r, resumed)) {
			r.err = errChangedByOthers
			if !byOthers[original.Path] {
				u.progress.ChangedByOthers = append(u.progress.ChangedByOthers, original.Path)
			}
		}
		u.paths = append(u.paths, r)
	}
}

// changedByOthers compares a path with how the run left it. If the run or an undo was cut short, any content that they handled is accepted.
func (u *undoer) changedByOthers(r *restoration, resumed bool) bool {
	left := u.left[r.original.Path]
	switch {
	case r.found.same(r.original):
		return false
	case !r.original.Whole && !r.found.sameContent(r.original):
		return true
	case left != nil && !resumed:
		return !r.found.same(left)
	}
	return r.found.contentID() != "" && !u.seen[r.found.contentID()]
}

// restoreFiles clears what is in the way, makes the missing folders, and puts back the files, newest first.
// Folders get their modes last, since those may forbid writing.
func (u *undoer) restoreFiles(ctx context.Context) {
	newest := slices.Clone(u.paths)
	slices.Reverse(newest)
	downward := slices.SortedFunc(slices.Values(u.paths), func(a, b *restoration) int { return cmp.Compare(a.original.Path, b.original.Path) })
	upward := slices.Clone(downward)
	slices.Reverse(upward)
	u.forEachPath(ctx, upward, u.clear)
	u.forEachPath(ctx, downward, u.remakeFolder)
	u.forEachPath(ctx, newest, u.remakeFile)
	u.forEachPath(ctx, upward, u.resetFolder)
	for _, r := range newest {
		u.reportPath(r)
	}
	for _, kept := range u.progress.Copies {
		u.warn("a command of the job, or another program, also changed %s; that is undone too, and a copy is kept in %s", kept.Shown, kept.Copy)
	}
}

// forEachPath proposes steps for each path in turn. The host drops all that follows a step that fails, so that is planned again.
func (u *undoer) forEachPath(ctx context.Context, paths []*restoration, plan func(*host.Draft, *restoration) error) {
	for next := 0; next < len(paths); {
		var err error
		for ; next < len(paths) && err == nil; next++ {
			if r, draft := paths[next], u.machine.Draft(); r.err == nil {
				if r.err = plan(draft, r); r.err == nil {
					_, err = u.machine.Accept(ctx, draft, next)
				}
			}
		}
		if err == nil {
			err = u.machine.Flush()
		}
		if failure := u.machine.TakeFailure(); failure != nil {
			paths[failure.State].err, next = failure.Err, failure.State+1
		} else if err != nil {
			u.fail(err)
		}
	}
}

func (u *undoer) clear(draft *host.Draft, r *restoration) error {
	at := string(r.original.Path)
	replaceable := r.original.Exists && !r.original.isSpecial() && !r.original.isDir() && !r.found.isDir()
	if !r.found.Exists || r.found.sameKind(r.original) || replaceable {
		return nil
	}
	if r.found.isDir() {
		switch names, err := draft.ReadDir(at); {
		case err != nil:
			return err
		case len(names) > 0 && r.original.Exists:
			return errNotEmpty
		case len(names) > 0:
			r.stays = true
			return nil
		}
	}
	return propose(draft, at, host.Remove{Path: at})
}

func (u *undoer) remakeFolder(draft *host.Draft, r *restoration) error {
	if at := string(r.original.Path); r.original.isDir() && !r.found.isDir() {
		return propose(draft, at, host.MakeDir{Path: at, Mode: 0o700, Owner: host.NoOwner})
	}
	return nil
}

func (u *undoer) remakeFile(draft *host.Draft, r *restoration) error {
	original, at := r.original, string(r.original.Path)
	var steps []host.Step
	switch {
	case !original.Exists || original.isDir() || !r.differs():
		return nil
	case r.found.sameContent(original):
	case original.isLink():
		steps = append(steps, host.MakeLink{Path: at, Target: string(original.Target), Owner: original.Owner})
	case original.isFile():
		content := u.saved(original)
		if digest, err := content.SHA256(); err != nil || digest != original.Digest {
			return cmp.Or(err, errors.New("the node's copy of it is damaged"))
		}
		steps = append(steps, host.WriteFile{Path: at, Content: content, Mode: original.Mode & host.ModeBits, Owner: original.Owner})
	default:
		return nil // a special file, which the report names
	}
	return propose(draft, at, append(steps, attributesOf(original)...)...)
}

func (u *undoer) resetFolder(draft *host.Draft, r *restoration) error {
	if !r.original.isDir() || !r.differs() {
		return nil
	}
	return propose(draft, string(r.original.Path), attributesOf(r.original)...)
}

// attributesOf sets the extended attributes after the owner, since chown drops a file's capabilities.
func attributesOf(original *snapshot) []host.Step {
	at := string(original.Path)
	steps := []host.Step{host.SetAttributes{Path: at, Mode: original.Mode & host.ModeBits, Owner: original.Owner}}
	if original.isFile() || original.isDir() {
		steps = append(steps, host.SetExtended{Path: at, Attributes: original.Extended})
	}
	if original.keepsTime() {
		steps = append(steps, host.SetTimes{Path: at, Modified: original.modified()})
	}
	return steps
}

func (i *snapshot) keepsTime() bool { return i.Timed && !i.isLink() || i.Whole && i.isFile() }

func (r *restoration) differs() bool {
	return !r.found.same(r.original) || !reflect.DeepEqual(r.found.Extended, r.original.Extended) ||
		r.original.keepsTime() && r.found.Modified != r.original.Modified
}

// propose refuses to work through a link that has taken the place of a folder.
func propose(draft *host.Draft, at string, steps ...host.Step) error {
	if dir, err := draft.Resolve(path.Dir(at)); err != nil || dir != path.Dir(at) {
		return cmp.Or(err, errors.New("its folder has been replaced by a link"))
	}
	for _, step := range steps {
		if err := draft.Propose(step); err != nil {
			return err
		}
	}
	return nil
}

func (u *undoer) saved(original *snapshot) host.Content {
	return host.Content{Size: original.Size, Open: func() (io.ReadCloser, error) {
		file, err := os.Open(store.UndoContent.In(u.Dir))
		return struct {
			io.Reader
			io.Closer
		}{io.NewSectionReader(file, original.Offset, original.Size), file}, err
	}}
}

// reportPath also lists a path that an undo which was cut short has restored already.
func (u *undoer) reportPath(r *restoration) {
	original := r.original
	u.reloads = u.reloads || systemd.IsUnitFile(string(original.Path))
	left := u.left[original.Path]
	switch {
	case r.err != nil:
		u.filesFailed = true
		u.note("file", original.Shown, "Cannot restore it", r.cause())
	case r.stays:
		u.warn("%s stays: it holds files that the job did not make", original.Shown)
	case !r.differs() && (left == nil || left.same(original)):
	case !original.Exists:
		u.note("file", original.Shown, "Remove it", nil)
	case original.isSpecial() && !r.found.sameKind(original):
		u.warn("%s was a device, pipe or socket, and is not made again", original.Shown)
	default:
		u.note("file", original.Shown, "Restore it", nil)
		if original.Whole && original.isFile() && original.Links > 1 {
			u.warn("%s is restored as a file of its own, and no longer as a hard link; its other names keep any mode or owner that the job set", original.Shown)
		}
	}
}

// cause leaves out the paths in an error if the record had to mask this one.
func (r *restoration) cause() error {
	if strings.HasSuffix(string(r.original.Path), r.original.Shown) || !strings.Contains(r.err.Error(), "/") {
		return r.err
	}
	if errno, ok := errors.AsType[syscall.Errno](r.err); ok {
		return errno
	}
	return errors.New("the cause names a secret")
}
