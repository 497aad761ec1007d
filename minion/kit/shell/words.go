package shell

import (
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
)

// Words is a program's options: a list, or a text that is split as a shell would.
type Words []string

// UnmarshalValue implements state.Unmarshaler.
func (w *Words) UnmarshalValue(v value.Value) (err error) {
	if text, isText := value.AsString(v); isText {
		*w, err = Split(text)
	} else {
		*w, err = arguments.Scalars(v)
	}
	return err
}
