package arguments

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"kmaster/internal/salt/value"
)

// Unmarshaler is an argument type that decodes itself.
type Unmarshaler interface {
	UnmarshalValue(v value.Value) error
}

func assign(field reflect.Value, v value.Value) (err error) {
	switch target := field.Addr().Interface().(type) {
	case Unmarshaler:
		return target.UnmarshalValue(v)
	case *value.Value:
		*target = v
	case *string:
		*target, err = Scalar(v)
	case *bool:
		*target, err = Boolean(v)
	case *int:
		if *target, err = strconv.Atoi(strings.TrimSpace(value.Str(v))); err != nil {
			return wrongType("a whole number", v)
		}
	case *float64:
		*target, err = number(v)
	case *time.Duration:
		seconds, err := number(v)
		if err != nil || !(seconds >= 0 && seconds < 1e9) {
			return errors.New("want a number of seconds, 0 or more")
		}
		*target = time.Duration(seconds * float64(time.Second))
	case *[]string:
		*target, err = Scalars(v)
	case **value.Dict:
		dict, ok := v.(*value.Dict)
		if !ok {
			return wrongType("a mapping", v)
		}
		*target = dict
	default:
		field.Set(reflect.New(field.Type().Elem()))
		return assign(field.Elem(), v)
	}
	return err
}

// wrongType names the type and not the value, which may be a secret.
func wrongType(want string, got value.Value) error {
	return fmt.Errorf("want %s, got a value of type %s", want, value.TypeName(got))
}

// Scalar returns the text of a string, a number or a boolean.
func Scalar(v value.Value) (string, error) {
	switch v.(type) {
	case nil, *value.List, *value.Dict, value.Tuple:
		return "", wrongType("text", v)
	}
	return value.Str(v), nil
}

// OneOrMany returns the items of a list, or else v as the only item. Null has none.
func OneOrMany(v value.Value) []value.Value {
	if items, ok := value.AsSequence(v); ok || v == nil {
		return items
	}
	return []value.Value{v}
}

// Scalars returns the texts of one scalar or a list of them. The result is never nil.
func Scalars(v value.Value) ([]string, error) {
	items := OneOrMany(v)
	texts := make([]string, len(items))
	for i, item := range items {
		text, err := Scalar(item)
		if err != nil {
			return nil, err
		}
		texts[i] = text
	}
	return texts, nil
}

// Boolean follows Python for numbers and the empty string. It refuses text such as 'False', which Python takes as true.
func Boolean(v value.Value) (bool, error) {
	text, isText := value.AsString(v)
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "":
		if _, err := Scalar(v); err == nil {
			return !isText && value.Truth(v), nil
		}
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off", "none":
		return false, errors.New("Salt would read this text as true; write True or False, without quotes") //nolint:staticcheck // a name
	}
	return false, wrongType("True or False", v)
}

func number(v value.Value) (float64, error) {
	n, err := strconv.ParseFloat(strings.TrimSpace(value.Str(v)), 64)
	if err != nil {
		return 0, wrongType("a number", v)
	}
	return n, nil
}
