package diff

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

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

// findEdits lists the changed files, without documentation.
func (r *review) findEdits() {
	docs := [2]documents{documentsOf(r.sides[0]), documentsOf(r.sides[1])}
	for i, part := range []func(*tree.Tree) tree.Files{statesOf, pillarOf} {
		edits, err := editsOf(r.sides, part)
		if err != nil {
			r.NotCompared = append(r.NotCompared, notCompared{
				File: []string{"the states", "the pillar"}[i], Reason: "Its files cannot be listed, so a change may have been missed: " + err.Error(),
			})
		}
		for _, e := range edits {
			switch {
			case i == 0 && (isPython(e[0]) || isPython(e[1])):
				r.pythonEdits = append(r.pythonEdits, e)
			case !docs[e.side()].has(e.current()):
				r.edits = append(r.edits, e)
			}
		}
	}
	r.edited = len(r.edits)+len(r.pythonEdits) > 0 || r.wholeFilesDiffer()
}

func statesOf(t *tree.Tree) tree.Files { return t.States }

func pillarOf(t *tree.Tree) tree.Files { return t.Pillar }

// wholeFilesDiffer compares the files that every node reads.
func (r *review) wholeFilesDiffer() bool {
	var whole [2][2]*tree.File
	for i, v := range r.sides {
		if v.files != nil {
			whole[0][i], whole[1][i] = v.files.PillarData, v.files.TopYAML
		}
	}
	return slices.ContainsFunc(whole[:], func(e [2]*tree.File) bool {
		return (e[0] == nil) != (e[1] == nil) || e[0] != nil && !sameFile(*e[0], *e[1])
	})
}
