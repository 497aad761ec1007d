package pkgrepo

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// document is one file of repositories.
type document struct {
	path, original string
	*edit.Text
}

// readAll reads the files of a folder that have one of the extensions.
func readAll(view host.View, dir string, extensions ...string) ([]document, error) {
	names, err := view.ReadDir(dir)
	if err != nil && !host.IsMissing(err) {
		return nil, err
	}
	var documents []document
	for _, name := range names {
		if slices.Contains(extensions, path.Ext(name)) {
			d, err := read(view, path.Join(dir, name))
			if err != nil {
				return nil, err
			}
			documents = append(documents, d)
		}
	}
	return documents, nil
}

// read takes a missing file as empty.
func read(view host.View, name string) (document, error) {
	text, err := view.ReadFile(name)
	if host.IsMissing(err) {
		err = nil
	}
	return document{name, text, edit.Parse(text)}, err
}

func changed(documents []document) bool {
	return slices.ContainsFunc(documents, func(d document) bool { return d.String() != d.original })
}

// save proposes the documents that have changed. One that is left with nothing is removed.
func save(env *state.Env, documents []document) (report.Changes, error) {
	all, diff := report.Changes{}, ""
	for _, d := range documents {
		text := d.String()
		if text == d.original {
			continue
		}
		if err := files.CheckText(d.path, d.original); err != nil {
			return nil, err
		}
		changes, err := files.Put(env, files.Spec{Path: d.path, MakeDirs: true}, host.Text(text))
		if err == nil && strings.TrimSpace(text) == "" && d.path != aptSources {
			err = env.Host.Propose(host.Remove{Path: d.path})
		}
		if err != nil {
			return nil, err
		}
		maps.Copy(all, changes)
		own, _ := changes["diff"].(string)
		diff += withoutCredentials(own)
		all["diff"] = diff
	}
	return all, nil
}

var credentials = regexp.MustCompile(`(://)[^/\s]+@|(?m)^([ +-](?:proxy_)?password\s*=).*`)

func withoutCredentials(text string) string { return credentials.ReplaceAllString(text, "${1}${2}") }
