package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// patchCopies is a private folder with a patch, and with copies of the files that it names.
type patchCopies struct {
	env     *state.Env
	root    string // the folder on the node that the names start from
	only    string // the one file to patch, whatever the patch names
	options patchOptions
	strip   int

	dir       string
	originals map[string]fs.FileMode // the permissions of each copy
}

func (c *patchCopies) work() string       { return path.Join(c.dir, "work") }
func (c *patchCopies) rejectFile() string { return path.Join(c.dir, "rejects") }

func (c *patchCopies) rejects() string {
	text, _ := os.ReadFile(c.rejectFile()) // there is none if patch could not read its input
	return string(text)
}

func (c *patchCopies) remove() {
	if c.dir != "" {
		_ = os.RemoveAll(c.dir)
	}
}

func (c *patchCopies) make(patch string, names []string) (err error) {
	if c.dir, err = os.MkdirTemp("", host.TemporaryPrefix); err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(c.work(), 0o700), os.WriteFile(path.Join(c.dir, "patch"), []byte(patch), 0o600)); err != nil {
		return err
	}
	c.originals = map[string]fs.FileMode{}
	for _, name := range names {
		original, copied := path.Join(c.root, name), path.Join(c.work(), name)
		info, err := c.env.Host.Stat(original)
		if host.IsMissing(err) || errors.Is(err, syscall.ENAMETOOLONG) || err == nil && !info.IsFile() {
			continue
		}
		c.env.Quotes(original)
		text, err := c.env.Host.ReadFile(original)
		if err != nil {
			return fmt.Errorf("%s: %w", original, err)
		}
		c.originals[name] = info.Mode.Perm() | 0o600
		if err := errors.Join(os.MkdirAll(path.Dir(copied), 0o700), os.WriteFile(copied, []byte(text), 0o600), os.Chmod(copied, c.originals[name])); err != nil {
			return err
		}
	}
	return nil
}

func (c *patchCopies) run(ctx context.Context, backward bool, more ...string) (process.Result, error) {
	argv := append([]string{"patch", "--no-backup-if-mismatch", "--get=0", "--input=../patch"}, c.options.passed...)
	if backward != c.options.reverse {
		argv = append(argv, "--reverse")
	}
	if argv = append(argv, more...); c.only != "" {
		argv = append(argv, "--", "./"+c.only)
	} else {
		argv = append(argv, "--strip="+strconv.Itoa(c.strip))
	}
	return tool.Query(ctx, c.env, process.Command{Argv: argv, Dir: c.work(), MergeOutput: true})
}

// try patches the copies, and tells whether the files had the patch already.
func (c *patchCopies) try(ctx context.Context) (attempt process.Result, applied bool, err error) {
	exact := func(result process.Result) bool {
		return result.Code == 0 && !strings.Contains(result.Stdout, "\nHunk #")
	}
	back, err := c.run(ctx, true, "--force", "--dry-run")
	if err != nil {
		return back, false, err
	}
	attempt, err = c.run(ctx, false, "--forward", "--batch", "--reject-file="+c.rejectFile())
	if err != nil || back.Code != 0 || attempt.Code != 0 {
		return attempt, back.Code == 0, err
	}
	// It applies both ways, as one with little context can. The better fit decides, or else it would add its lines on every run.
	if exact(back) != exact(attempt) {
		return attempt, exact(back), nil
	}
	again, err := c.run(ctx, false, "--forward", "--batch", "--dry-run")
	return attempt, again.Code == 0 && exact(again) == exact(attempt) && !strings.Contains(back.Stdout, " with fuzz "), err
}

// propose makes the node's files like the copies, and returns the changes by path.
func (c *patchCopies) propose(hideDiff bool) (report.Changes, error) {
	all, gone := report.Changes{}, maps.Clone(c.originals)
	err := fs.WalkDir(os.DirFS(c.work()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		delete(gone, name)
		changes, err := c.put(name, entry, hideDiff)
		if len(changes) > 0 {
			all[path.Join(c.root, name)] = changes
		}
		return err
	})
	for _, name := range slices.Sorted(maps.Keys(gone)) {
		if err == nil {
			all[path.Join(c.root, name)] = report.Changes{"removed": path.Join(c.root, name)}
			err = c.delete(name)
		}
	}
	return all, err
}

func (c *patchCopies) put(name string, entry fs.DirEntry, hideDiff bool) (report.Changes, error) {
	spec := files.Spec{Path: path.Join(c.root, name), MakeDirs: true, HideDiff: hideDiff, DirMode: files.Mode(0o777 &^ c.env.Umask)}
	info, err := entry.Info()
	if err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("the patch makes the link %s, which is not supported; use file.symlink", spec.Path)
	}
	before, copied := c.originals[name]
	if _, err := c.env.Host.Lstat(spec.Path); !copied && !host.IsMissing(err) {
		return nil, fmt.Errorf("the patch creates %s, where there is something already", spec.Path)
	}
	if mode := info.Mode().Perm(); copied && mode != before || !copied && mode&0o111 != 0 { // as git's patches can say
		spec.Mode = files.Mode(mode)
	}
	text, err := os.ReadFile(path.Join(c.work(), name))
	if err != nil {
		return nil, err
	}
	return files.Put(c.env, spec, host.Text(string(text)))
}

// delete also removes the folders that this leaves empty, as patch does.
func (c *patchCopies) delete(name string) error {
	err := c.env.Host.Propose(host.Remove{Path: path.Join(c.root, name)})
	for name = path.Dir(name); err == nil && name != "."; name = path.Dir(name) {
		dir := path.Join(c.root, name)
		if names, err := c.env.Host.ReadDir(dir); err != nil || len(names) > 0 || isLink(c.env, dir) {
			return err
		}
		err = c.env.Host.Propose(host.RemoveEmptyDir{Path: dir})
	}
	return err
}
