package file

import (
	"cmp"
	"context"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/kit/edit"
	"kmaster/minion/state"
)

type keyValue struct {
	editing
	Key             value.Value `arg:"key" doc:"The key, as it stands in front of the separator."`
	Value           value.Value `arg:"value" doc:"Its value."`
	KeyValues       *value.Dict `arg:"key_values" doc:"Several keys and their values, in place of key and value."`
	Separator       string      `arg:"separator" doc:"What stands between a key and its value, with any spaces."`
	Append          bool        `arg:"append_if_not_found" doc:"Add a key that is missing at the end."`
	Prepend         bool        `arg:"prepend_if_not_found" doc:"Add a key that is missing at the start."`
	IgnoreIfMissing bool        `arg:"ignore_if_missing" doc:"Succeed if the file does not exist."`
	CreateIfMissing bool        `arg:"create_if_missing" doc:"Create the file, with the keys, if it does not exist."`
	Count           int         `arg:"count" doc:"How many lines of a key to keep and set; further ones are removed. -1 is all."`
	Uncomment       string      `arg:"uncomment" doc:"The characters that may stand in front of a key, and are then removed; by default white space."`
	KeyIgnoreCase   bool        `arg:"key_ignore_case" doc:"Find keys in any letter case."`
	ValueIgnoreCase bool        `arg:"value_ignore_case" doc:"Leave a value that differs only in letter case."`
}

func newKeyValue() state.Function {
	return &keyValue{editing: newEditing(), Separator: "=", Count: 1, Uncomment: " \t\v\f"}
}

// setting is a key with its value, and the number of lines that have been found to set it.
type setting struct {
	key, value string
	lines      int
}

func (k *keyValue) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	settings, err := k.settings()
	if err != nil {
		return state.Plan{}, err
	}
	k.creates = k.CreateIfMissing
	return k.edit(ctx, env, k.IgnoreIfMissing, func(old string) (string, error) {
		byKey := map[string]*setting{}
		for _, s := range settings {
			byKey[k.fold(s.key)] = s
		}
		text := edit.Parse(old)
		for _, line := range text.Lines {
			k.update(text, line, byKey)
		}
		edited := text.String()
		for _, s := range settings {
			switch line := s.key + k.Separator + s.value + "\n"; {
			case s.lines > 0 || k.Count == 0:
			case k.Append || k.isNew:
				edited = appendLines(edited, line)
			case k.Prepend:
				edited = prependLines(edited, line)
			}
		}
		return edited, nil
	})
}

func (k *keyValue) settings() ([]*setting, error) {
	argument, pairs := "key_values", k.KeyValues
	switch single := k.Key != nil || k.Value != nil; {
	case single && pairs.Len() > 0:
		return nil, arguments.Invalid(argument, "it cannot be combined with key and value")
	case k.Key != nil && k.Value != nil:
		argument, pairs = "key", value.NewDict(value.Str(k.Key), k.Value)
	case pairs.Len() == 0:
		return nil, arguments.Invalid("key", "give key and value, or key_values")
	}
	switch {
	case k.Separator == "":
		return nil, arguments.Invalid("separator", "it is empty")
	case k.Append && k.Prepend:
		return nil, arguments.Invalid("append_if_not_found", "it cannot be combined with prepend_if_not_found")
	}
	var settings []*setting
	for key, v := range pairs.All() {
		if secret, ok := v.(value.Secret); ok {
			v = secret.Reveal()
		}
		s := &setting{key: value.Str(key), value: value.Str(v)}
		if err := cmp.Or(edit.OneLine(argument, s.key, s.value), edit.OneLine("separator", k.Separator)); err != nil {
			return nil, err
		}
		if found, _, _ := strings.Cut(strings.TrimLeft(s.key, k.Uncomment)+k.Separator, k.Separator); found != s.key || found == "" {
			return nil, arguments.Invalid(argument, "%q could never be found: it is empty, holds the separator, or starts with what uncomment removes", s.key)
		}
		settings = append(settings, s)
	}
	return settings, nil
}

func (k *keyValue) fold(key string) string {
	if k.KeyIgnoreCase {
		return strings.ToLower(key)
	}
	return key
}

// update sets or drops a line that has one of the keys. A commented one is used only to make up the count.
func (k *keyValue) update(text *edit.Text, line *edit.Line, byKey map[string]*setting) {
	bare := strings.TrimLeft(line.Text, k.Uncomment)
	key, has, separated := strings.Cut(bare, k.Separator)
	s, commented := byKey[k.fold(key)], bare != line.Text
	switch {
	case !separated || s == nil, commented && s.lines >= k.Count:
		return
	case s.lines == k.Count:
		line.Drop()
		return
	}
	s.lines++
	has, want := strings.TrimSpace(has), strings.TrimSpace(s.value)
	if commented || has != want && (!k.ValueIgnoreCase || !strings.EqualFold(has, want)) {
		line.Text = key + k.Separator + s.value
		text.Terminate(line)
	}
}
