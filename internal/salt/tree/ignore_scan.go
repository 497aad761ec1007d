package tree

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"kmaster/internal/base/gitignore"
)

const (
	// maxNamed is how many files of a wholly ignored folder are listed by name. A larger one, such as a virtualenv, is one entry.
	maxNamed = 200
	// After fewQuestions, git is asked about all that a link can lead to, so that many links do not cost a process each.
	maxNarrowQueries = 4
)

// ignoreScan finds what git ignores in one root. What is ignored only because it is kept apart from the repository stays in:
// the root itself, a checkout that holds SLS files, and a folder of SLS files that a link leads to.
type ignoreScan struct {
	root    *folder
	found   []string
	noGit   bool
	results []gitResult
	open    []string // the folders being walked
	folders int
}

// gitResult is what the working tree at top ignores at or below path, by real path.
type gitResult struct {
	top, path string
	ignored   map[string]bool
}

func (s *ignoreScan) run() error {
	ignored, whole, err := s.queryFolder(s.root.real)
	if whole {
		ignored = nil
	}
	kept := 0
	if err == nil {
		kept, err = s.walk("", s.root.real, ignored)
	}
	if err == nil && kept == 0 && len(ignored) > 0 && holdsSLS(s.root.real) { // a pattern such as formula/*
		s.found = nil
		_, err = s.walk("", s.root.real, nil)
	}
	return err
}

func (s *ignoreScan) query(resolved string) (gitResult, error) {
	top := gitignore.Top(resolved)
	if top == "" || s.noGit {
		return gitResult{}, nil
	}
	if at := slices.IndexFunc(s.results, func(a gitResult) bool { return a.top == top && within(a.path, resolved) }); at >= 0 {
		return s.results[at], nil
	}
	for _, bound := range s.root.bounds {
		if len(s.results) >= maxNarrowQueries && within(bound, resolved) {
			resolved = bound
			if !within(top, bound) {
				resolved = top
			}
		}
	}
	ignored, err := gitignore.Below(top, resolved)
	if errors.Is(err, gitignore.ErrNoGit) {
		s.noGit = true
		return gitResult{}, nil
	}
	s.results = append(s.results, gitResult{top, resolved, ignored})
	return gitResult{top, resolved, ignored}, err
}

// queryFolder also reports whether git ignores the folder itself.
func (s *ignoreScan) queryFolder(dir string) (ignored map[string]bool, whole bool, err error) {
	a, err := s.query(dir)
	for name := range a.ignored {
		if err == nil && within(dir, name) {
			whole, err = gitignore.Whole(a.top, dir)
			break
		}
	}
	return a.ignored, whole, err
}

// walk returns how many entries below a folder stay in. Any other fault in them is reported when they are read.
func (s *ignoreScan) walk(name, dir string, ignored map[string]bool) (kept int, err error) {
	if slices.ContainsFunc(s.open, func(open string) bool { return within(dir, open) }) {
		return 1, nil
	}
	s.folders++
	if s.folders > 2*MaxFiles {
		return 0, tooManyFiles(s.root.dir)
	}
	children, _ := os.ReadDir(dir)
	if name != "" && slices.ContainsFunc(children, func(child fs.DirEntry) bool { return child.Name() == ".git" }) && gitignore.IsTop(dir) {
		if ignored[dir] && !holdsSLS(dir) {
			s.found = append(s.found, name+"/")
			return 0, nil
		}
		if ignored, err = s.enter(dir, ignored); err != nil {
			return 0, err
		}
	}
	s.open = append(s.open, dir)
	before := len(s.found)
	for _, child := range children {
		if child.Type().IsRegular() && len(ignored) == 0 {
			kept++
			continue
		}
		n, err := s.visit(path.Join(name, child.Name()), filepath.Join(dir, child.Name()), child.Type(), ignored)
		if err != nil {
			return 0, err
		}
		kept += n
	}
	s.open = s.open[:len(s.open)-1]
	if name != "" && kept == 0 && len(s.found)-before > maxNamed {
		s.found = append(s.found[:before], name+"/")
	}
	return kept, nil
}

// enter returns what is ignored in a nested working tree. The outer one counts only if it tracks files there too.
func (s *ignoreScan) enter(top string, outer map[string]bool) (map[string]bool, error) {
	inner, err := s.query(top)
	ignored := map[string]bool{}
	maps.Copy(ignored, inner.ignored)
	for resolved := range outer {
		if within(top, resolved) {
			ignored[resolved] = true
		}
	}
	return ignored, err
}

func (s *ignoreScan) visit(name, resolved string, kind fs.FileMode, ignored map[string]bool) (kept int, err error) {
	switch {
	case !visible(path.Base(name)) || withinAny(s.root.private, resolved):
		return 0, nil
	case kind.IsDir():
		return s.walk(name, resolved, ignored)
	case kind&fs.ModeSymlink != 0:
		return s.follow(name, resolved, ignored[resolved])
	case ignored[resolved]:
		s.found = append(s.found, name)
		return 0, nil
	}
	return 1, nil
}

// follow leaves a link out if git ignores it or the file that it leads to.
func (s *ignoreScan) follow(name, link string, linkIgnored bool) (kept int, err error) {
	target, unusable := s.root.resolve(name)
	isFolder := unusable == nil && target.info.IsDir()
	if linkIgnored {
		isCheckout := isFolder && gitignore.Top(target.real) != gitignore.Top(filepath.Dir(link)) && holdsSLS(target.real)
		if !isCheckout {
			if info, err := os.Stat(link); err == nil && info.IsDir() {
				name += "/"
			}
			s.found = append(s.found, name)
			return 0, nil
		}
	}
	if isFolder {
		ignored, whole, err := s.queryFolder(target.real)
		if err != nil {
			return 0, err
		}
		if whole && holdsSLS(target.real) {
			ignored = nil
		}
		return s.walk(name, target.real, ignored)
	}
	if unusable == nil {
		if a, err := s.query(target.real); err != nil || a.ignored[target.real] {
			s.found = append(s.found, name)
			return 0, err
		}
	}
	return 1, nil
}

func holdsSLS(dir string) bool {
	children, _ := os.ReadDir(dir)
	return slices.ContainsFunc(children, func(child fs.DirEntry) bool {
		if child.IsDir() {
			return visible(child.Name()) && holdsSLS(filepath.Join(dir, child.Name()))
		}
		return strings.HasSuffix(child.Name(), ".sls")
	})
}
