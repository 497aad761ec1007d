package python

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"kmaster/internal/salt/value"
)

// datum is a value as it travels. None, booleans, integers and texts are themselves in JSON. All else is an array that
// starts with a letter: f and a float's text, b and bytes in Base64, l or t and the items of a list or a tuple, d or o
// and the keys and values in turn of a dict or an OrderedDict.
type datum struct{ json.RawMessage }

// encode reveals the secrets in v, which counts as reading them.
func encode(v value.Value) (_ *datum, err error) {
	defer value.CatchLimit(&err)
	data, err := json.Marshal(tagged(v, &value.Walk{}))
	return &datum{data}, err
}

func tagged(v value.Value, walk *value.Walk) any {
	container := func(tag string, items []value.Value) any {
		walk.Enter(len(items))
		defer walk.Leave()
		array := append(make([]any, 0, len(items)+1), tag)
		for _, item := range items {
			array = append(array, tagged(item, walk))
		}
		return array
	}
	switch v := v.(type) {
	case nil, bool, int:
		return v
	case float64:
		return []any{"f", strconv.FormatFloat(v, 'g', -1, 64)}
	case *value.List:
		return container("l", v.Items)
	case value.Tuple:
		return container("t", v)
	case *value.Dict:
		items := make([]value.Value, 0, 2*v.Len())
		for key, item := range v.All() {
			items = append(items, key, item)
		}
		if v != nil && v.Ordered {
			return container("o", items)
		}
		return container("d", items)
	}
	text := value.Str(v)
	if !utf8.ValidString(text) {
		return []any{"b", base64.StdEncoding.EncodeToString([]byte(text))}
	}
	return text
}

var errMalformed = errors.New("a value from Python is malformed")

// decode returns nil for a nil datum. Bytes become a text.
func (d *datum) decode() (_ value.Value, err error) {
	if d == nil {
		return nil, nil
	}
	defer value.CatchLimit(&err)
	decoder := json.NewDecoder(bytes.NewReader(d.RawMessage))
	decoder.UseNumber()
	var data any
	if err := decoder.Decode(&data); err != nil {
		return nil, err
	}
	return untagged(data, &value.Walk{})
}

func untagged(data any, walk *value.Walk) (value.Value, error) {
	switch data := data.(type) {
	case nil, bool, string:
		return data, nil
	case json.Number:
		return strconv.Atoi(data.String())
	case []any:
		if len(data) > 0 {
			return untaggedArray(data[0], data[1:], walk)
		}
	}
	return nil, errMalformed
}

func untaggedArray(tag any, parts []any, walk *value.Walk) (_ value.Value, err error) {
	walk.Enter(len(parts))
	defer walk.Leave()
	items := make([]value.Value, len(parts))
	for i, part := range parts {
		if items[i], err = untagged(part, walk); err != nil {
			return nil, err
		}
	}
	switch {
	case tag == "f" && len(items) == 1:
		return strconv.ParseFloat(value.Str(items[0]), 64)
	case tag == "b" && len(items) == 1:
		raw, err := base64.StdEncoding.DecodeString(value.Str(items[0]))
		return string(raw), err
	case tag == "l":
		return value.NewList(items...), nil
	case tag == "t":
		return value.Tuple(items), nil
	case tag != "d" && tag != "o" || len(items)%2 != 0:
		return nil, errMalformed
	}
	dict := &value.Dict{Ordered: tag == "o"}
	for i := 0; i < len(items); i += 2 {
		if !value.Hashable(items[i]) {
			return nil, fmt.Errorf("a value of type %s cannot be a key", value.TypeName(items[i]))
		}
		dict.Set(items[i], items[i+1])
	}
	return dict, nil
}

// decodeAs is decode for a value of a known type.
func decodeAs[T any](d *datum) (T, error) {
	v, err := d.decode()
	typed, ok := v.(T)
	if err == nil && !ok {
		err = errMalformed
	}
	return typed, err
}
