package state

import (
	"strings"

	"kmaster/internal/salt/sls"
)

// Catalog is the state functions of a run, by name.
type Catalog map[string]*Definition

// Instance joins a compiled state to its function.
func (c Catalog) Instance(chunk *sls.Chunk) Instance {
	if definition := c[chunk.FunctionName()]; definition != nil {
		return Instance{Chunk: chunk, Definition: definition, Traits: &definition.Traits}
	}
	return Instance{Chunk: chunk, Traits: c.ModuleTraits(chunk.Module)}
}

// Traits returns those of a function, such as file.managed, for a record that has only its name.
func (c Catalog) Traits(function string) *Traits {
	if definition := c[function]; definition != nil {
		return &definition.Traits
	}
	module, _, _ := strings.Cut(function, ".")
	return c.ModuleTraits(module)
}

// ModuleTraits returns what holds for any function of a module, even one that the catalog lacks.
func (c Catalog) ModuleTraits(module string) *Traits {
	shared, first := &Traits{}, true
	for name, definition := range c {
		if other, _, _ := strings.Cut(name, "."); other == module {
			if first {
				shared.Subject = definition.Subject
			} else if shared.Subject != definition.Subject {
				shared.Subject = Other
			}
			shared.PrivateText = definition.PrivateText && (first || shared.PrivateText)
			first = false
		}
	}
	return shared
}
