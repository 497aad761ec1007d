package render

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/cloudconfig"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/tree"
)

// maxSuggestions bounds the searches of the whole tree for a misspelt name.
const maxSuggestions = 20

// missingSLS ends its message in advice, which is a text or a diag.Hint.
func missingSLS[T ~string](name string, advice T) error {
	return diag.Errorf(diag.MissingSLS, name, "there is no SLS %q%s", name, advice)
}

// FindSLS returns the file of a dotted name: a/b.sls, or else a/b/init.sls, or else a #cloud-config in a/b.yaml or .yml.
// If there is none, the error is of the kind diag.MissingSLS.
func (r *Renderer) FindSLS(name string) (tree.File, error) {
	stem := strings.ReplaceAll(name, ".", "/")
	for _, suffix := range []string{".sls", "/init.sls"} {
		if file, err := r.files.File(stem + suffix); !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
	}
	for _, suffix := range []string{".yaml", ".yml"} {
		if file, err := r.files.File(stem + suffix); err == nil {
			if data, err := file.Read(); err != nil || cloudconfig.Is(string(data)) {
				return file, err
			}
		} else if errors.Is(err, tree.ErrIgnored) || file.Withheld != nil {
			return file, err
		}
	}
	if strings.HasSuffix(name, ".sls") {
		return tree.File{}, missingSLS(name, "; leave out the .sls")
	}
	r.suggestions++
	if r.suggestions > maxSuggestions {
		return tree.File{}, missingSLS(name, "")
	}
	names, _ := r.slsNames() // a tree that cannot be listed only costs the suggestion
	return tree.File{}, missingSLS(name, suggest.DidYouMean(name, names))
}

// MatchSLS returns the names that a glob stands for. Any other name, or a glob without a match, stands for itself.
func (r *Renderer) MatchSLS(pattern string) ([]string, error) {
	if !fnmatch.IsPattern(pattern) {
		return []string{pattern}, nil
	}
	names, err := r.slsNames()
	// The names that git ignores are included, so that a match fails by name and is not left out silently.
	for _, ignored := range tree.Ignored(r.files) {
		if name, ok := slsName(ignored); ok {
			names = append(names, name)
		}
	}
	check := r.cache.Meter().Check
	names = slices.DeleteFunc(names, func(name string) bool { return !fnmatch.MatchWhile(check, pattern, name) })
	if len(names) == 0 {
		names = []string{pattern}
	}
	return names, err
}

// Absolute resolves an include that starts with dots, written in file. One dot is the file's folder.
func Absolute(include string, file tree.File) (string, error) {
	rest := strings.TrimLeft(include, ".")
	levels := len(include) - len(rest)
	if levels == 0 {
		return include, nil
	}
	parts := strings.Split(file.Path, "/")
	if levels > len(parts) {
		return "", fmt.Errorf("the include %q goes above the root of the tree", include)
	}
	return strings.TrimSuffix(strings.Join(append(parts[:len(parts)-levels], rest), "."), "."), nil
}

func (r *Renderer) allFiles() ([]tree.File, error) {
	var err error
	if r.listing == nil {
		r.listing, err = r.files.Under("")
	}
	return r.listing, err
}

func (r *Renderer) slsNames() ([]string, error) {
	files, err := r.allFiles()
	var names []string
	for _, file := range files {
		if name, ok := slsName(file.Path); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func slsName(path string) (string, bool) {
	stem, ok := strings.CutSuffix(path, ".sls")
	return strings.ReplaceAll(strings.TrimSuffix(stem, "/init"), "/", "."), ok
}
