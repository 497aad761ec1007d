package arguments

import (
	"fmt"

	"kmaster/internal/salt/value"
)

// Bind is Decode for a call: positional arguments fill the struct's fields in order, and an unknown keyword is an error.
func Bind(target any, positional []value.Value, keywords *value.Dict) error {
	arguments, all := Of(target), keywords.Copy()
	if len(positional) > len(arguments) {
		return fmt.Errorf("it takes at most %d arguments", len(arguments))
	}
	for i, v := range positional {
		if all.Has(arguments[i].Name) {
			return Invalid(arguments[i].Name, "this argument is given twice")
		}
		all.Set(arguments[i].Name, v)
	}
	rest, err := Decode(target, all)
	if err == nil && rest.Len() > 0 {
		return fmt.Errorf("the argument %s is not supported", value.Str(rest.Keys()[0]))
	}
	return err
}
