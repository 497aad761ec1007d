package jinja

import (
	"kmaster/internal/salt/jinja/internal/saltext"
)

// LacksFilter reports whether a filter is unknown, or is one of Salt's that we refuse.
func LacksFilter(name string) bool { return !builtins().HasFilter(name) || saltext.Refuses(name) }
