package render

import (
	"errors"
	"index/suffixarray"
	"io/fs"
	"path"
	"strings"
	"sync"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// load finds an imported file: from the root, or from the importer if the name starts with ./ or ../.
func (r *Renderer) load(name string, from jinja.File) (jinja.File, error) {
	found, dir := strings.TrimLeft(name, "/"), path.Dir(name)
	if strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../") {
		// Salt gives a file that is imported this way the importer's tpldir.
		dir = path.Dir(from.Name)
		found = path.Join(dir, name)
	}
	file, err := r.files.File(found)
	if errors.Is(err, fs.ErrNotExist) && found == name {
		return jinja.File{}, fs.ErrNotExist // the engine names it
	}
	if err != nil {
		return jinja.File{}, err
	}
	loaded, err := r.template(file)
	loaded.Vars = value.NewDict("tplfile", name, "tpldir", dir, "tpldot", dotted(dir, "."))
	return loaded, err
}

func dotted(dir, separator string) string {
	if dir == "." {
		return ""
	}
	return strings.ReplaceAll(dir, "/", separator)
}

func (r *Renderer) template(file tree.File) (jinja.File, error) {
	text, err := r.cache.text(file)
	if err != nil {
		return jinja.File{}, err
	}
	return r.parse(file, text)
}

func (r *Renderer) parse(file tree.File, text string) (jinja.File, error) {
	// Text without a path was put together by a template, perhaps from a secret.
	if r.sources[file.Origin] == nil && file.Path != "" {
		r.sources[file.Origin] = sync.OnceValue(func() *suffixarray.Index { return suffixarray.New([]byte(text)) })
	}
	template, err := r.cache.template(file.Origin, text)
	return jinja.File{Template: template, Name: file.Path}, err
}
