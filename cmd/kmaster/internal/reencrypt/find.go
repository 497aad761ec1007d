// Package reencrypt finds the encrypted values and public keys in a tree's files, and replaces them in place.
package reencrypt

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/tree"
)

// recipientPrefix starts every public key.
const recipientPrefix = "age1"

// File is a text that may have an encrypted value or a public key.
type File struct {
	Name   string // as messages call it
	Text   string
	Values []secret.Occurrence
	// InPillar is set where a value that no key opens is a fault. Elsewhere it may be an example.
	InPillar bool

	path string // with no link in it
}

// Of returns a text that is in no file.
func Of(name, text string) File {
	values := slices.DeleteFunc(secret.Find(name, text), secret.Occurrence.IsMention)
	return File{Name: name, Text: text, Values: values, InPillar: true}
}

// InTree reads the pillar's folders, with the files that one of them hides in another, and then the rest of the tree.
func InTree(options tree.Options) ([]File, error) {
	pillar, others := slices.DeleteFunc(slices.Clone(options.Pillar), func(name string) bool { return name == "" }), slices.Clone(options.States)
	dir := cmp.Or(options.Dir, ".")
	switch own, err := tree.Open(tree.Options{Dir: dir}); {
	case err == nil:
		others = append(others, dir)
		// By its files, since they may be links to elsewhere in the tree.
		files, err := own.Pillar.Under("")
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			pillar = append(pillar, file.Origin)
		}
	case len(pillar) == 0 && len(others) == 0:
		return nil, err
	case dir != ".":
		others = append(others, dir)
	}
	return read(pillar, others)
}

// InPaths reads files and folders that the user has named.
func InPaths(paths []string) ([]File, error) { return read(paths, nil) }

func read(pillar, others []string) (files []File, err error) {
	seen := map[string]bool{}
	for i, root := range slices.Concat(pillar, others) {
		resolved, err := filepath.Abs(root)
		if err == nil {
			resolved, err = filepath.EvalSymlinks(resolved)
		}
		if os.IsNotExist(err) {
			return nil, fmt.Errorf("there is no file or folder %s", root)
		} else if err != nil {
			return nil, err
		}
		inPillar := i < len(pillar)
		err = filepath.WalkDir(resolved, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && path != resolved && isForeign(path) {
				return fs.SkipDir
			}
			if err == nil && entry.Type().IsRegular() && !seen[path] {
				seen[path] = true
				var file File
				if file, err = readFile(filepath.Join(root, strings.TrimPrefix(path, resolved)), path); file.Text != "" {
					file.InPillar = inPillar
					files = append(files, file)
				}
			}
			if !inPillar && os.IsPermission(err) || os.IsNotExist(err) { // the user does not apply what the user cannot read
				return nil
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// isForeign reports whether a folder is git's or a daemon's, whose files are known by their hashes.
func isForeign(dir string) bool {
	format, _ := readSmall(filepath.Join(dir, "format"))
	return filepath.Base(dir) == ".git" || bytes.HasPrefix(format, []byte("kmaster ")) || bytes.HasPrefix(format, []byte("kminion "))
}

// readFile returns nothing for a file with nothing to replace, or that is not text.
func readFile(name, path string) (File, error) {
	data, err := readSmall(path)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return File{}, err
	}
	file := Of(name, string(data))
	if file.path = path; len(file.Values) == 0 && !strings.Contains(file.Text, recipientPrefix) {
		return File{}, nil
	}
	return file, nil
}

// readSmall returns nothing for a file that is too large for a pillar.
func readSmall(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > tree.MaxSourceSize {
		return nil, err
	}
	return os.ReadFile(path)
}

// Ciphertexts lists the values of some files that are intact, each once.
func Ciphertexts(files []File) (texts []string) {
	for _, file := range files {
		for _, value := range file.Values {
			if _, err := secret.Parse(value.Text); err == nil {
				texts = append(texts, value.Text)
			}
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}
