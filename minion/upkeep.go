package minion

import (
	"slices"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
)

// renderedSLS is a render.Trace that keeps the origins of a run's SLS files. The states would not show one that
// has none for now, such as the routes of a node that is still alone.
type renderedSLS map[string]bool

func (r renderedSLS) SLS(source *render.Source) { r[source.Origin] = true }

func (renderedSLS) File(jinja.Output) {}

// among returns those of names that were rendered.
func (r renderedSLS) among(files tree.Files, names []string) []string {
	finder := render.New(files, render.Node{}, nil)
	return slices.DeleteFunc(names, func(name string) bool {
		file, err := finder.FindSLS(name)
		return err != nil || !r[file.Origin]
	})
}
