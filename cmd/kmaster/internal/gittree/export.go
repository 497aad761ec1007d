package gittree

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"kmaster/internal/salt/tree"
)

// The modes of git's tree entries, other than that of a plain file.
const (
	executableMode = "100755"
	linkMode       = "120000"
	submoduleMode  = "160000"
)

type entry struct{ mode, object, name string }

// Export writes the named files and folders of a commit into dir, at their places in the repository, with whatever
// their links lead to and with the submodules among them. A name that the commit lacks is passed over.
func (r Repo) Export(ctx context.Context, commit, dir string, names []string) error {
	listing, err := r.output(ctx, "ls-tree", "-r", "-z", "--full-tree", commit)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	e := exporter{repo: r, root: root}
	for line := range strings.SplitSeq(listing, "\x00") {
		head, name, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(head); len(fields) == 3 {
			e.left = append(e.left, entry{fields[0], fields[2], name})
		}
	}
	for len(names) > 0 && err == nil {
		names, err = e.export(ctx, names)
	}
	return err
}

type exporter struct {
	repo Repo
	root *os.Root
	left []entry // not yet written
}

// export writes the entries that names call for, and returns the names that links among them lead to.
func (e *exporter) export(ctx context.Context, names []string) (further []string, err error) {
	var blobs, submodules []entry
	e.left = slices.DeleteFunc(e.left, func(candidate entry) bool {
		switch {
		case len(below(candidate.name, names)) == 0:
			return false
		case candidate.mode == submoduleMode:
			submodules = append(submodules, candidate)
		default:
			blobs = append(blobs, candidate)
		}
		return true
	})
	for _, submodule := range submodules {
		if err := e.submodule(ctx, submodule); err != nil {
			return nil, err
		}
	}
	if err := e.blobs(ctx, blobs); err != nil {
		return nil, err
	}
	for _, link := range blobs {
		if link.mode != linkMode {
			continue
		}
		target, err := e.root.Readlink(link.name)
		if err != nil {
			return nil, err
		}
		for _, rest := range below(link.name, names) {
			further = append(further, path.Join(path.Dir(link.name), target, rest))
		}
	}
	return further, nil
}

// below returns what names ask for at an entry: "." for all of it, or a path that leads on through it.
func below(name string, names []string) []string {
	var wanted []string
	for _, other := range names {
		if other == "." || other == name || strings.HasPrefix(name, other+"/") {
			return []string{"."}
		}
		if rest, ok := strings.CutPrefix(other, name+"/"); ok {
			wanted = append(wanted, rest)
		}
	}
	return wanted
}

func (e *exporter) submodule(ctx context.Context, module entry) error {
	inner := Repo{filepath.Join(e.repo.Top, module.name)}
	if _, err := inner.Commit(ctx, module.object); err != nil {
		return fmt.Errorf("the submodule %s lacks the commit %s; run `git submodule update --init`, and `git fetch origin %[2]s` inside it",
			module.name, module.object)
	}
	// The root refuses a name that leads out of it, which the inner export could not notice.
	if err := e.root.MkdirAll(module.name, 0o700); err != nil {
		return err
	}
	return inner.Export(ctx, module.object, filepath.Join(e.root.Name(), module.name), []string{"."})
}

func (e *exporter) blobs(ctx context.Context, entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	var request, complaint strings.Builder
	for _, blob := range entries {
		request.WriteString(blob.object + "\n")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := e.repo.command(ctx, "cat-file", "--batch=%(objectsize)")
	cmd.Stdin, cmd.Stderr = strings.NewReader(request.String()), &complaint
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	stream := bufio.NewReader(stdout)
	for _, blob := range entries {
		if err := e.write(blob, stream); err != nil {
			cancel()
			_ = cmd.Wait() // it was just killed
			return errors.New(strings.TrimSpace(fmt.Sprintf("%s: %v\n%s", blob.name, err, complaint.String())))
		}
	}
	return cmd.Wait()
}

// write takes one blob from the stream: its size on a line, its bytes and a line feed.
func (e *exporter) write(blob entry, stream *bufio.Reader) error {
	var size int64
	if _, err := fmt.Fscanln(stream, &size); err != nil {
		return fmt.Errorf("git cannot supply the object %s", blob.object)
	}
	if size > tree.MaxFileSize {
		return errors.New("it is past the size limit of 2 GiB for one file")
	}
	if err := e.root.MkdirAll(path.Dir(blob.name), 0o700); err != nil {
		return err
	}
	write := e.file
	if blob.mode == linkMode {
		write = e.link
	}
	if err := write(blob, io.LimitReader(stream, size)); err != nil {
		return err
	}
	_, err := stream.Discard(1)
	return err
}

func (e *exporter) link(blob entry, content io.Reader) error {
	target, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	return e.root.Symlink(string(target), blob.name)
}

func (e *exporter) file(blob entry, content io.Reader) error {
	mode := fs.FileMode(0o644)
	if blob.mode == executableMode {
		mode = 0o755
	}
	file, err := e.root.OpenFile(blob.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}
