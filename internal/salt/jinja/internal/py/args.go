package py

import (
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
)

// Args are the arguments of a call.
type Args struct {
	Positional []Value
	Keywords   *value.Dict
}

// Unpack binds the arguments to parameters, given as a name and a pointer in turn.
//
// A name that ends in "?" is optional: without an argument, its variable keeps its value. So it does for None,
// unless it is a value.Value or a bool. The name "*" takes further positional arguments into a *[]value.Value and makes the
// parameters after it keyword-only. The name "**" takes further keywords into a **value.Dict.
//
// Pointers may be to value.Value, string, int, float64, bool (any value, by its truth), *value.Dict and
// []value.Value (a list or a tuple, not copied).
func (a Args) Unpack(parameters ...any) error {
	positional, named := a.Positional, 0
	for i := 0; i < len(parameters); i += 2 {
		name, optional := strings.CutSuffix(parameters[i].(string), "?")
		target := parameters[i+1]
		switch name {
		case "*":
			*target.(*[]Value), positional = positional, nil
			continue
		case "**":
			*target.(**value.Dict), named = a.otherKeywords(parameters), a.Keywords.Len()
			continue
		}
		v, given := a.keyword(name)
		switch {
		case given && len(positional) > 0:
			return fmt.Errorf("got multiple values for argument '%s'", name)
		case given:
			named++
		case len(positional) > 0:
			v, positional = positional[0], positional[1:]
		case optional:
			continue
		default:
			return fmt.Errorf("missing argument '%s'", name)
		}
		if err := store(target, v, name, optional); err != nil {
			return err
		}
	}
	if len(positional) > 0 {
		return fmt.Errorf("got %d more positional arguments than it takes", len(positional))
	}
	if named < a.Keywords.Len() {
		return fmt.Errorf("got an unexpected keyword argument '%v'", a.otherKeywords(parameters).Keys()[0])
	}
	return nil
}

func (a Args) keyword(name string) (Value, bool) {
	if a.Keywords == nil {
		return nil, false
	}
	return a.Keywords.Lookup(name)
}

func (a Args) otherKeywords(parameters []any) *value.Dict {
	others := value.NewDict()
	for key, v := range a.Keywords.All() {
		if !slices.ContainsFunc(parameters, func(parameter any) bool {
			name, ok := parameter.(string)
			return ok && strings.TrimSuffix(name, "?") == key
		}) {
			others.Set(key, v)
		}
	}
	return others
}

func store(target any, v Value, name string, optional bool) error {
	if anything, ok := target.(*Value); ok {
		*anything = v
		return nil
	}
	if undefined, ok := v.(*Undefined); ok && !undefined.Blank {
		return undefined.Err()
	}
	if flag, ok := target.(*bool); ok {
		*flag = value.Truth(v)
		return nil
	}
	if v == nil && optional {
		return nil
	}
	var ok bool
	var want string
	switch target := target.(type) {
	case *string:
		*target, ok = value.AsString(v)
		want = "a string"
	case *int:
		*target, ok = value.AsInt(v)
		want = "an integer"
	case *float64:
		*target, ok = value.AsFloat(v)
		want = "a number"
	case **value.Dict:
		*target, ok = v.(*value.Dict)
		want = "a mapping"
	case *[]Value:
		*target, ok = value.AsSequence(v)
		want = "a list"
	}
	if !ok {
		return fmt.Errorf("argument '%s' must be %s, not %s", name, want, value.TypeName(v))
	}
	return nil
}
