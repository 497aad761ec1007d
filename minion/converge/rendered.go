package converge

import (
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/render"
)

type renderedSLS map[string]bool

func (r renderedSLS) SLS(source *render.Source) { r[source.Origin] = true }

func (renderedSLS) File(jinja.Output) {}
