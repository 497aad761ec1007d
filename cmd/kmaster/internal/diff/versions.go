package diff

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kmaster/cmd/kmaster/internal/diff/compare"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
)

// version is BASE or HEAD, in a folder.
type version struct {
	compare.Version
	side    compare.Side
	label   string
	options tree.Options // where its parts are on disk; Dir is absolute
	absent  bool         // it has no tree
	export  string       // the folder that a commit was copied to, if it is one
	home    string       // what the user calls options.Dir
	notes   []string
	files   *tree.Tree // the same tree, without recording which files are opened
	opened  openedFiles
}

// versions opens both sides. They may use scratch, an empty folder.
func (o *options) versions(ctx context.Context, args []string, scratch string) (base, head *version, err error) {
	base, head = &version{side: compare.Base}, &version{side: compare.Head, label: "the working tree"}
	head.options, head.home = o.Options, cmp.Or(o.Dir, ".")
	// A command that was run in the wrong folder should say so, not what git makes of that folder.
	if len(args) == 1 {
		if _, err := tree.Open(o.Options); err != nil {
			return nil, nil, err
		}
	}
	for i, v := range []*version{base, head}[:len(args)] {
		if err := v.find(ctx, args[i], o.Options, filepath.Join(scratch, string(v.side))); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", v.side, err)
		}
	}
	if base.absent && head.absent {
		return nil, nil, fmt.Errorf("neither %s nor %s has a tree in %s; name it with --tree or --states", base.label, head.label, head.home)
	}
	for _, v := range []*version{head, base} {
		if err := v.open(o.Options, filepath.Join(scratch, "empty"), base.export != "" || head.export != ""); err != nil {
			return nil, nil, v.explain(err)
		}
	}
	return base, head, nil
}

// open reads the tree. Git keeps only a file's executable bit, so beside a commit no other bit may count.
func (v *version) open(given tree.Options, empty string, gitModes bool) (err error) {
	if v.absent {
		v.notes = []string{fmt.Sprintf("There is no tree at %s, %s.", v.side, v.label)}
		return nil
	}
	options := v.options
	// As for other commands, --states leaves the working directory out unless it names that folder's own states.
	ownStates := func(root string) bool { return samePath(root, "states") || samePath(root, "salt") }
	if cmp.Or(given.Dir, ".") == "." && len(given.States) > 0 && !slices.ContainsFunc(given.States, ownStates) {
		options.Dir = empty
		if !exists(empty) {
			err = os.Mkdir(empty, 0o700)
		}
	}
	if err != nil {
		return err
	}
	opened, err := tree.Open(options)
	if err != nil {
		return err
	}
	if v.options.Dir, err = filepath.Abs(v.options.Dir); err == nil {
		v.files = normalizedTree(opened, v.options.Dir, gitModes)
		v.Version = compare.Version{Tree: v.opened.record(v.files), Cache: render.NewCache()}
	}
	return err
}

func samePath(a, b string) bool {
	a, _ = filepath.Abs(a)
	b, _ = filepath.Abs(b)
	return a == b
}

// locate names a problem's file as the user would, and keeps the temporary folder out of its message.
func (v *version) locate(p diag.Problem) diag.Problem {
	if v.export != "" {
		p.Message = strings.NewReplacer(v.export+"/", "", v.export, "the repository").Replace(p.Message)
	}
	if p.File != "" && exists(filepath.Join(v.options.Dir, p.File)) {
		p.File = filepath.Join(v.home, p.File)
	} else if v.export != "" {
		p.File = strings.TrimPrefix(p.File, v.export+"/")
	}
	return p
}

// explain says which side an error is about.
func (v *version) explain(err error) error {
	var problems diag.List
	for _, p := range diag.From(err) {
		problems = append(problems, v.locate(p))
	}
	return fmt.Errorf("%s, %s, cannot be read, so nothing is compared: %s", v.side, v.label, problems.Error())
}

func (v *version) isStateFile(file tree.File) bool {
	found, err := v.files.States.File(file.Path)
	return err == nil && found.Origin == file.Origin
}

// topFiles returns the version's top files that may hold Jinja.
func (v *version) topFiles() []tree.File {
	if v.files == nil {
		return nil
	}
	var found []tree.File
	for _, files := range []tree.Files{v.files.States, v.files.Pillar} {
		if file, err := files.File(tree.TopName); err == nil {
			found = append(found, file)
		}
	}
	return found
}

// hasTemplatedTop reports whether a top file may list other targets for each node.
func (v *version) hasTemplatedTop() bool {
	return slices.ContainsFunc(v.topFiles(), func(file tree.File) bool {
		text, _ := file.Text()
		return strings.Contains(text, "{%") || strings.Contains(text, "{{")
	})
}
