package python

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"kmaster/internal/salt/tree"
)

// copies is the files of a tree that Python has on disk.
type copies struct {
	files   tree.Files
	dir     string
	origins map[string]string // by the path of the copy
}

// fetch copies a file of the tree, or all below a folder. It reports whether there was any.
func (c *copies) fetch(name string) (bool, error) {
	name = strings.TrimPrefix(path.Clean("/"+name), "/")
	if name != "" {
		if file, err := c.files.File(name); err == nil {
			return true, c.copy(file)
		} else if below, _ := c.files.Under(name); len(below) == 0 && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
	}
	files, err := c.files.Under(name)
	for _, file := range files {
		if err == nil && file.Withheld == nil && !strings.Contains(file.Path, "__pycache__/") {
			err = c.copy(file)
		}
	}
	return len(files) > 0, err
}

func (c *copies) copy(file tree.File) error {
	target := filepath.Join(c.dir, file.Path)
	if c.origins[target] != "" {
		return nil
	}
	source, err := file.Open()
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	written, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, file.Mode|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(written, source)
	if err = errors.Join(err, written.Close()); err == nil {
		c.origins[target] = file.Origin
	}
	return err
}

// inUsersTerms puts the names of the tree's files in place of those of their copies.
func (c *copies) inUsersTerms(text string) string {
	if !strings.Contains(text, c.dir) {
		return text
	}
	return regexp.MustCompile(regexp.QuoteMeta(c.dir)+`/[^\s:"']+`).ReplaceAllStringFunc(text, func(name string) string {
		if origin := c.origins[name]; origin != "" {
			return origin
		}
		return strings.TrimPrefix(name, c.dir+"/")
	})
}
