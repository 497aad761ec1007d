// Package arguments puts the arguments of a state (Decode) or of a call (Signature) into a struct, by the tags of its fields.
package arguments

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"

	"kmaster/internal/salt/value"
)

// Argument is one field of a struct of arguments. The field's tags describe it:
//
//	Source string `arg:"source,required" doc:"Where the content comes from."`
//
// Further names in the arg tag are aliases, which yield to the first.
// Embedded structs are flattened. A null value keeps the default.
// For a call, the names * and ** take the remaining positional and named arguments.
// A field is a string, bool, int, float64, time.Duration (seconds), []string (one value or a list), *value.Dict,
// value.Value, an Unmarshaler, or a pointer to one of these where "not given" must be told from the zero value.
type Argument struct {
	Name     string
	Aliases  []string
	Required bool
	Doc      string
	index    []int
}

// layout is the arguments of one struct type.
type layout struct {
	arguments []Argument
	positions map[string]int // by name and by alias
}

// layouts caches reflection, which would otherwise be repeated for every state.
var layouts sync.Map

// Of lists the arguments of the struct that target points to.
func Of(target any) []Argument { return layoutOf(target).arguments }

// Takes reports whether the struct that target points to has an argument with this name or alias.
func Takes(target any, name string) bool {
	_, found := layoutOf(target).positions[name]
	return found
}

func layoutOf(target any) *layout {
	structType := reflect.TypeOf(target).Elem()
	if cached, ok := layouts.Load(structType); ok {
		return cached.(*layout)
	}
	s := &layout{positions: map[string]int{}}
	for _, field := range reflect.VisibleFields(structType) {
		tag, tagged := field.Tag.Lookup("arg")
		if !tagged {
			continue
		}
		names := strings.Split(tag, ",")
		required := slices.Contains(names, "required")
		names = slices.DeleteFunc(names, func(name string) bool { return name == "required" })
		for _, name := range names {
			if _, taken := s.positions[name]; !taken {
				s.positions[name] = len(s.arguments)
			}
		}
		s.arguments = append(s.arguments, Argument{names[0], names[1:], required, field.Tag.Get("doc"), field.Index})
	}
	layouts.Store(structType, s)
	return s
}

// Default returns the value that the argument has in target.
func (a Argument) Default(target any) any {
	return reflect.ValueOf(target).Elem().FieldByIndex(a.index).Interface()
}

var errRequired = errors.New("this argument is required")

// Decode fills the struct that target points to, and returns the arguments that it has no field for.
// It goes on after a fault, and any error is an Errors.
func Decode(target any, args *value.Dict) (*value.Dict, error) {
	s := layoutOf(target)
	arguments := s.arguments
	fields := reflect.ValueOf(target).Elem()
	given := make([]bool, len(arguments))
	var rest *value.Dict
	var faults Errors
	for key, v := range args.All() {
		name := value.Str(key)
		if at, known := s.positions[name]; !known {
			if rest == nil {
				rest = value.NewDict()
			}
			rest.Set(name, v)
		} else if own := arguments[at].Name; v != nil && (name == own || args.Get(own) == nil) {
			given[at] = true
			if err := assign(fields.FieldByIndex(arguments[at].index), v); err != nil {
				faults = append(faults, &Error{name, err})
			}
		}
	}
	for at, argument := range arguments {
		if argument.Required && !given[at] {
			faults = append(faults, &Error{argument.Name, errRequired})
		}
	}
	if faults != nil {
		return rest, faults
	}
	return rest, nil
}

// ExtraTaker is a function that uses arguments it has no field for, as file.managed hands them to its template.
type ExtraTaker interface {
	// TakeExtra reports whether the arguments will be used.
	TakeExtra(extra *value.Dict) bool
}
