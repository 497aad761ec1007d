package compare

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"kmaster/minion/preview"
)

// maxDiffed bounds the files whose text goes into a report.
const maxDiffed = 1 << 20

// disk is what is at some paths of a node. A path with nothing at it has the zero item.
type disk map[string]item

// item is what is at one path.
type item struct {
	kind        preview.Kind
	mode        fs.FileMode
	target      string
	size        int64  // -1 for a download
	hash        string // never shown, as it would let a secret be guessed
	text        string
	description string // what a file is, if its text cannot be shown
}

func (a item) sameContent(b item) bool {
	return a.kind == b.kind && a.target == b.target && a.hash == b.hash
}

func (a item) same(b item) bool { return a.sameContent(b) && a.mode == b.mode }

func writtenPaths(node preview.Node) []string {
	var paths []string
	for _, s := range node.States {
		for _, entry := range s.Writes {
			paths = append(paths, entry.Path)
		}
	}
	return paths
}

func snapshot(node preview.Node, paths []string) (disk, error) {
	found := disk{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		entry, missing := node.Entry(name)
		if missing != nil {
			continue
		}
		var err error
		if found[name], err = describe(entry); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func describe(entry preview.Entry) (item, error) {
	switch entry.Kind {
	case preview.Removed:
		return item{}, nil
	case preview.Link:
		return item{kind: entry.Kind, target: entry.Target}, nil
	case preview.Folder:
		return item{kind: entry.Kind, mode: entry.Mode}, nil
	case preview.File:
	}
	file := item{kind: entry.Kind, mode: entry.Mode, size: entry.Size, hash: entry.Hash}
	if entry.Size < 0 {
		file.description = "a download"
		return file, nil
	}
	if entry.Size > maxDiffed {
		file.description = fmt.Sprintf("a large file of %d bytes", entry.Size)
		if file.hash != "" {
			return file, nil
		}
	}
	if err := file.read(entry); err != nil {
		return item{}, fmt.Errorf("the content of %s: %w", entry.Path, err)
	}
	return file, nil
}

func (a *item) read(entry preview.Entry) error {
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if a.description != "" {
		sum := sha256.New()
		_, err = io.Copy(sum, content)
		a.hash = hex.EncodeToString(sum.Sum(nil))
		return err
	}
	data, err := io.ReadAll(content)
	sum := sha256.Sum256(data)
	a.hash = hex.EncodeToString(sum[:])
	if utf8.Valid(data) && !slices.Contains(data, 0) {
		a.text = string(data)
	} else {
		a.description = fmt.Sprintf("a binary file of %d bytes", len(data))
	}
	return err
}

func textItem(text string) (item, error) {
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
	return describe(preview.Entry{Kind: preview.File, Size: int64(len(text)), Open: open})
}

// changedPaths returns the paths at which two disks differ, sorted.
func changedPaths(before, after disk) []string {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	paths = slices.DeleteFunc(paths, func(name string) bool { return before[name].same(after[name]) })
	slices.Sort(paths)
	return slices.Compact(paths)
}
