package lint

import (
	"strings"
	"sync"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/tree"
)

// usedFiles are the files of a tree that something has looked up, by origin.
type usedFiles struct {
	mu    sync.Mutex
	files map[string]*usedFile
}

type usedFile struct {
	tree.File
	inPillar bool
	text     func() string
	lines    func() []string
}

// recordFiles returns a copy of a tree that records which files are used.
func recordFiles(t *tree.Tree) (*tree.Tree, *usedFiles) {
	used, recorded := &usedFiles{files: map[string]*usedFile{}}, *t
	recorded.States, recorded.Pillar = recordingFiles{t.States, used, false}, recordingFiles{t.Pillar, used, true}
	for _, file := range []*tree.File{t.TopYAML, t.PillarData} {
		if file != nil {
			used.add(*file, true)
		}
	}
	return &recorded, used
}

func (u *usedFiles) add(file tree.File, inPillar bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.files[file.Origin] == nil {
		text := sync.OnceValue(func() string {
			text, _ := file.Text() // a file that is not text has no lines to look at
			return text
		})
		lines := sync.OnceValue(func() []string { return strings.Split(text(), "\n") })
		u.files[file.Origin] = &usedFile{File: file, inPillar: inPillar, text: text, lines: lines}
	}
}

func (u *usedFiles) has(origin string) bool { return u.files[origin] != nil }

func (u *usedFiles) text(origin string) string {
	if !u.has(origin) {
		return ""
	}
	return u.files[origin].text()
}

// line returns the text at pos without the spaces around it, or nothing.
func (u *usedFiles) line(pos diag.Pos) string {
	if !u.has(pos.File) || pos.Line < 1 || pos.Line > len(u.files[pos.File].lines()) {
		return ""
	}
	return strings.TrimSpace(u.files[pos.File].lines()[pos.Line-1])
}

type recordingFiles struct {
	files    tree.Files
	used     *usedFiles
	inPillar bool
}

func (w recordingFiles) Ignored() []string { return tree.Ignored(w.files) }

func (w recordingFiles) Outline(dir string) (tree.Outline, error) {
	return tree.OutlineOf(w.files, dir)
}

func (w recordingFiles) File(path string) (tree.File, error) {
	file, err := w.files.File(path)
	if err == nil {
		w.used.add(file, w.inPillar)
	}
	return file, err
}

func (w recordingFiles) Under(dir string) ([]tree.File, error) {
	files, err := w.files.Under(dir)
	for _, file := range files {
		w.used.add(file, w.inPillar)
	}
	return files, err
}
