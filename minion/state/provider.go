package state

import (
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
)

// Provider is the argument that picks an implementation: a name, or Salt's list of the form [{module: name}].
type Provider string

// UnmarshalValue implements Unmarshaler.
func (p *Provider) UnmarshalValue(v value.Value) error {
	if items := arguments.OneOrMany(v); len(items) == 1 {
		if entry, ok := items[0].(*value.Dict); ok && entry.Len() == 1 {
			_, v = entry.At(0)
		}
	}
	name, err := arguments.Scalar(v)
	*p = Provider(name)
	return err
}
