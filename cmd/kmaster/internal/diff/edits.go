package diff

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/tree"
)

// fileEdit is a file that differs between BASE and HEAD. It is nil on a side that lacks it.
type fileEdit [2]*tree.File

// side is HEAD, unless the file has been removed.
func (e fileEdit) side() int {
	if e[1] == nil {
		return 0
	}
	return 1
}

func (e fileEdit) current() tree.File { return *e[e.side()] }

// editsOf compares one part of two trees, either of which may be nil.
func editsOf(sides [2]*version, part func(*tree.Tree) tree.Files) ([]fileEdit, error) {
	byPath := map[string]fileEdit{}
	for i, v := range sides {
		if v.files == nil {
			continue
		}
		files, err := part(v.files).Under("")
		if err != nil {
			return nil, fmt.Errorf("at %s, %s", v.side, v.locate(diag.From(err)[0]).Error())
		}
		for _, file := range files {
			e := byPath[file.Path]
			e[i] = &file
			byPath[file.Path] = e
		}
	}
	var edits []fileEdit
	for _, name := range slices.Sorted(maps.Keys(byPath)) {
		if e := byPath[name]; e[0] == nil || e[1] == nil || !sameFile(*e[0], *e[1]) {
			edits = append(edits, e)
		}
	}
	return edits, nil
}

// sameFile takes a file that cannot be read for a changed one.
func sameFile(a, b tree.File) bool {
	if isSLS(a) {
		before, errBefore := a.Text()
		after, errAfter := b.Text()
		if errBefore == nil && errAfter == nil {
			return strings.ReplaceAll(before, "\r\n", "\n") == strings.ReplaceAll(after, "\r\n", "\n")
		}
	}
	if a.Size != b.Size || (a.Mode^b.Mode)&0o100 != 0 {
		return false
	}
	before, errBefore := sumOf(a)
	after, errAfter := sumOf(b)
	return errBefore == nil && errAfter == nil && bytes.Equal(before, after)
}

func sumOf(file tree.File) ([]byte, error) {
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, content)
	return sum.Sum(nil), err
}

func isSLS(file tree.File) bool { return strings.HasSuffix(file.Path, ".sls") }

// reads has the origins of the files that a comparison has opened.
type reads struct{ origins sync.Map }

func (r *reads) watch(t *tree.Tree) *tree.Tree {
	note := func(file tree.File) tree.File {
		open := file.Open
		file.Open = func() (io.ReadCloser, error) {
			r.origins.Store(file.Origin, true)
			return open()
		}
		return file
	}
	watched := *t
	watched.States, watched.Pillar = tree.Mapped(t.States, note), tree.Mapped(t.Pillar, note)
	return &watched
}

func (r *reads) has(file tree.File) bool {
	_, found := r.origins.Load(file.Origin)
	return found
}

var (
	documentName = regexp.MustCompile(`(?i)(^|/)((readme|license|licence|copying|changelog|authors|codeowners)(\.txt)?|[^/]+\.(md|rst|adoc)|pillar\.example|` +
		`\.git(ignore|attributes|keep|modules|lab-ci\.yml)|\.editorconfig)$|^\.github/`)
	// servedFolder is where states take files from by names that they may put together.
	servedFolder = regexp.MustCompile(`(^|/)(files|templates)/`)
	treeURL      = regexp.MustCompile(`salt://((?:\{\{.*?\}\}|[^\s'",\]}?])*)`)
	variablePart = regexp.MustCompile(`\{\{.*?\}\}`)
)

// documents tells the files that are written for people from those that a state may put on a node.
type documents struct{ urls func() *regexp.Regexp }

func documentsOf(v *version) documents {
	return documents{sync.OnceValue(func() *regexp.Regexp {
		files, _ := v.files.States.Under("") // editsOf has listed them
		patterns := map[string]bool{}
		for _, file := range files {
			if !isSLS(file) && path.Ext(file.Path) != ".jinja" {
				continue
			}
			text, _ := file.Text() // no state comes from a file that is not text
			for _, url := range treeURL.FindAllStringSubmatch(text, -1) {
				literals := variablePart.Split(strings.Trim(url[1], "/"), -1)
				if strings.Trim(strings.Join(literals, ""), "/") == "" {
					continue
				}
				for i, literal := range literals {
					literals[i] = regexp.QuoteMeta(literal)
				}
				patterns[strings.Join(literals, ".*")] = true
			}
		}
		urls, err := regexp.Compile(`^(` + strings.Join(slices.Collect(maps.Keys(patterns)), "|") + `)(/|$)`)
		if err != nil { // too many to tell, so any file may be among them
			return regexp.MustCompile(`^`)
		}
		return urls
	})}
}

// has reports whether a file is named like a document, and no salt:// URL of the tree can lead to it.
func (d documents) has(file tree.File) bool {
	return documentName.MatchString(file.Path) && !servedFolder.MatchString(file.Path) && !d.urls().MatchString(file.Path)
}
