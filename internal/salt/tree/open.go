package tree

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

const (
	// TopYAMLName is our top file, beside the states folder or in it.
	TopYAMLName = "top.sls.yaml"
	// TopName is Salt's top file, at the root of the states or of the pillar.
	TopName = "top.sls"
)

// Options say where a tree is. They are the flags --tree, --states and --pillar.
type Options struct {
	// Dir holds top.sls.yaml, states/ and pillar/, or a Salt checkout. The default, the working directory,
	// is ignored if States is given and does not list its own states folder.
	Dir    string
	States []string // roots, of which the first that has a file wins
	Pillar []string // roots as for States, or one YAML or JSON file
}

// Open finds the parts of a tree on disk. It reads no file, and asks git what it ignores among the states.
func Open(opts Options) (*Tree, error) {
	home, roots, err := locateStates(opts)
	if err != nil {
		return nil, err
	}
	t := &Tree{Pillar: FromList(nil)}
	opts.Pillar = slices.DeleteFunc(slices.Clone(opts.Pillar), func(name string) bool { return name == "" })
	private, err := t.openPillar(opts.Pillar, home)
	if err != nil {
		return nil, err
	}
	if err = t.joinRoots(home, roots, private); err != nil {
		return nil, err
	}
	if t.TopYAML, err = findTopYAML(home, roots); err != nil {
		return nil, err
	}
	if home == nil {
		info, err := os.Stat("pillar")
		t.PillarLeftOut = len(opts.Pillar) == 0 && err == nil && info.IsDir()
		if _, err := os.Stat(TopYAMLName); err == nil && t.TopYAML == nil {
			t.SettingsLeftOut = slices.ContainsFunc(roots, hasSaltTop)
		}
	}
	return t, nil
}

// locateStates returns the roots of the states, and the tree's folder unless it plays no part.
func locateStates(opts Options) (home *folder, roots []*folder, err error) {
	dir := cmp.Or(opts.Dir, ".")
	if home, err = openFolder("--tree", dir); err != nil {
		return nil, nil, err
	}
	own, err := ownStates(home)
	if len(opts.States) == 0 {
		return home, []*folder{own}, err
	}
	for _, name := range opts.States {
		root, err := openFolder("--states", name)
		if err != nil {
			return nil, nil, err
		}
		roots = append(roots, root)
	}
	if dir == "." && (own == nil || !slices.ContainsFunc(roots, func(root *folder) bool { return root.real == own.real })) {
		home = nil
	}
	return home, roots, nil
}

func ownStates(home *folder) (*folder, error) {
	states, err := home.child("states")
	if err != nil {
		return nil, err
	}
	salt, err := home.child("salt")
	switch {
	case err != nil:
		return nil, err
	case states != nil && salt != nil:
		return nil, fmt.Errorf("both %s and %s exist; choose with --states", states.dir, salt.dir)
	case states != nil || salt != nil:
		return cmp.Or(states, salt), nil
	}
	hint := "name one with --tree or --states, or start one with `kmaster init`"
	if _, err := home.File(TopName); err == nil {
		hint = "it holds top.sls itself, so name it with --states"
	}
	return nil, fmt.Errorf("%s is not a tree, as it has no states/ or salt/ folder; %s", home.real, hint)
}

// child returns a subfolder as a root of its own, or nil if there is none.
func (f *folder) child(name string) (*folder, error) {
	e, err := f.resolve(name)
	if isMissing(err) || err == nil && !e.info.IsDir() {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &folder{dir: f.origin(name), real: e.real, bounds: f.bounds}, nil
}

func openFolder(flag, dir string) (*folder, error) {
	resolved, info, err := realPath(dir)
	if isMissing(err) {
		return nil, fmt.Errorf("%s: there is no folder %s; correct the path, or start a tree with `kmaster init`", flag, dir)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s: %s is not a folder; name the folder that holds it", flag, dir)
	}
	return &folder{dir: dir, real: resolved, bounds: []string{resolved}}, nil
}

func realPath(name string) (string, os.FileInfo, error) {
	info, err := os.Stat(name)
	if err != nil {
		return "", nil, err
	}
	if name, err = filepath.Abs(name); err != nil {
		return "", nil, err
	}
	name, err = filepath.EvalSymlinks(name)
	return name, info, err
}

// openPillar sets the tree's pillar and returns the real paths of its roots.
func (t *Tree) openPillar(names []string, home *folder) ([]string, error) {
	if len(names) == 0 {
		if home == nil {
			return nil, nil
		}
		pillar, err := home.child("pillar")
		if pillar == nil {
			return nil, err
		}
		t.Pillar = pillar
		return []string{pillar.real}, nil
	}
	var roots []string
	for _, name := range names {
		resolved, info, err := realPath(name)
		switch {
		case err != nil:
			return nil, fmt.Errorf("--pillar: %w", err)
		case !info.IsDir() && len(names) > 1:
			return nil, fmt.Errorf("--pillar: the file %s is a whole pillar, so it cannot be one of several; give folders, or override keys with --set", name)
		case !info.IsDir():
			file, err := OpenFile(name)
			t.PillarData = &file
			return []string{resolved}, err
		}
		roots = append(roots, resolved)
	}
	bounds := slices.Clone(roots)
	if home != nil {
		bounds = append(bounds, home.real)
	}
	var layers overlay
	for i, name := range names {
		layers = append(layers, &folder{dir: name, real: roots[i], bounds: bounds})
	}
	t.Pillar = layers
	if len(layers) == 1 {
		t.Pillar = layers[0]
	}
	return roots, nil
}

// OpenFile returns one regular file that the user has named, wherever it is.
func OpenFile(name string) (File, error) {
	info, err := os.Stat(name)
	if err != nil {
		return File{}, err
	}
	return newFile(filepath.Base(name), name, info, func() (io.ReadCloser, error) { return os.Open(name) })
}

// joinRoots sets the tree's states. It lets links lead from one root to another or elsewhere in the tree, and hides the pillar
// from all of them. A file that git ignores hides those of later roots, as it would have won over them.
func (t *Tree) joinRoots(home *folder, roots []*folder, pillar []string) error {
	var ignored ignoreList
	var bounds []string
	var layers overlay
	for _, root := range roots {
		bounds = append(bounds, root.real)
	}
	if home != nil {
		bounds = append(bounds, home.real)
	}
	for _, root := range roots {
		if withinAny(pillar, root.real) {
			return fmt.Errorf("the states in %s lie inside the pillar folder; keep the two apart", root.dir)
		}
		root.bounds, root.private = bounds, pillar
		s := ignoreScan{root: root}
		if err := s.run(); err != nil {
			return err
		}
		if ignored = newIgnoreList(append(s.found, ignored...)); len(ignored) > MaxFiles {
			return tooManyFiles(root.dir)
		}
		root.ignored, t.GitMissing = ignored, t.GitMissing || s.noGit
		layers = append(layers, root)
	}
	t.States = WithIgnored(layers, ignored)
	return nil
}

func withinAny(dirs []string, name string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(dir, name) })
}
