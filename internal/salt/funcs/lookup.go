package funcs

import (
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/value"
)

// lookup follows a key: a path with delimiters, a list of steps, or a single key of another type.
func lookup(data, key value.Value, delimiter string) (value.Value, bool) {
	if path, ok := value.AsString(key); ok {
		return value.Traverse(data, path, delimiter)
	}
	steps, ok := value.AsSequence(key)
	if !ok {
		steps = []value.Value{key}
	}
	for _, step := range steps {
		if !value.Hashable(step) {
			_ = value.Str(step) // ends the render if the key is undefined
			return nil, false
		}
		if data, ok = value.Descend(data, step); !ok {
			return nil, false
		}
	}
	return data, true
}

func lookupOr(data, key value.Value, delimiter string, fallback value.Value) value.Value {
	if found, ok := lookup(data, key, delimiter); ok {
		return found
	}
	return fallback
}

// selection is the arguments that grains.item and pillar.item share.
type selection struct {
	Keys      []value.Value `arg:"*"`
	Default   value.Value   `arg:"default"`
	Delimiter string        `arg:"delimiter"`
}

var defaultSelection = selection{Default: "", Delimiter: ":"}

func (s *selection) from(meter *budget.Meter, data *value.Dict) *value.Dict {
	found := value.NewDict()
	for _, key := range s.Keys {
		name := value.Str(key)
		meter.Text(name, len(name))
		found.Set(name, lookupOr(data, key, s.Delimiter, s.Default))
	}
	return found
}
