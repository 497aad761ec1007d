package pillar

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

// override applies one --set. Its messages never quote the value.
func override(pillar *value.Dict, assignment string) error {
	path, text, ok := strings.Cut(assignment, "=")
	keys := strings.Split(path, ":")
	for i := range keys {
		keys[i] = strings.TrimSpace(keys[i])
	}
	if !ok || slices.Contains(keys, "") {
		return errors.New("--set needs the form a:b=value")
	}
	v, err := setValue(text)
	if err != nil {
		return fmt.Errorf("--set %s: %s", path, diag.From(err)[0].Message)
	}
	typed := make([]value.Value, len(keys))
	var present value.Value = pillar
	for i, key := range keys {
		dict, ok := present.(*value.Dict)
		if !ok && present != nil {
			return fmt.Errorf("--set %s: %s is a %s, not a mapping; set it whole", path, strings.Join(keys[:i], ":"), value.TypeName(present))
		}
		typed[i] = key
		if !dict.Has(key) && dict.Has(codec.YAMLScalar(key)) {
			typed[i] = codec.YAMLScalar(key)
		}
		present = dict.Get(typed[i])
	}
	if isSecret(present) && v != nil && value.Hashable(v) {
		v = value.NewSecret(value.Str(v))
	}
	for _, key := range slices.Backward(typed) {
		v = value.NewDict(key, v)
	}
	merge(nil, pillar, v.(*value.Dict), false)
	return nil
}

// setValue reads a list, a mapping, a quoted text or a secret as YAML. Anything else is a boolean, null or a number
// if YAML says so, but a number must print as it was typed: 1.10, 0644 and 22:22 stay text.
func setValue(text string) (value.Value, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return "", nil
	}
	if strings.ContainsAny(text[:1], `[{'"`) || strings.HasPrefix(text, "!secret ") {
		node, err := codec.ParseYAML("", []byte(text), codec.ParseOptions{Ordered: true, Secrets: true, Sensitive: true})
		return node.Value, err
	}
	v := codec.YAMLScalar(text)
	switch v.(type) {
	case int, float64:
		if value.Str(v) != text {
			return text, nil
		}
	}
	return v, nil
}
