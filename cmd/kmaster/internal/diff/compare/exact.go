package compare

import (
	"fmt"
	"strconv"

	"kmaster/internal/salt/value"
)

// appendExact encodes v so that no two values which a template could tell apart give the same bytes.
func appendExact(data []byte, v value.Value) []byte {
	switch v := v.(type) {
	case string:
		return appendText(data, v)
	case value.Secret:
		return appendText(append(data, '!'), value.SecretTexts(v)[0])
	case *value.List:
		return appendItems(append(data, '['), v.Items)
	case value.Tuple:
		return appendItems(append(data, '('), v)
	case *value.Dict:
		data = strconv.AppendBool(append(data, '{'), v != nil && v.Ordered)
		for key, item := range v.All() {
			data = appendExact(appendExact(data, key), item)
		}
		return append(data, '}')
	}
	return fmt.Appendf(data, "<%T %#[1]v>", v)
}

func appendText(data []byte, text string) []byte {
	return append(append(strconv.AppendInt(data, int64(len(text)), 10), '"'), text...)
}

func appendItems(data []byte, items []value.Value) []byte {
	for _, item := range items {
		data = appendExact(data, item)
	}
	return append(data, ']')
}
