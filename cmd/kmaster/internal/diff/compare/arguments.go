package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/preview"
	"kmaster/minion/state"
)

// contentRoles say how a file's text is made, which does not matter once the text itself is compared.
// No function that writes whole files takes a list of Sources, so one that is given there is compared as written.
const contentRoles = state.TextRoles&^state.Sources | state.TemplateRoles | state.Checksum | state.Method | state.Delimiter

// isPublic reports whether an argument may be shown of a state that hides its text. It is true if the state is nil.
func (s *sideState) isPublic(name string) bool {
	return s == nil || name == "name" || name == "function" || engine.IsRequisite(name) ||
		s.RoleOf(name).Is(state.ModeRoles|state.OwnerRoles|state.Switch)
}

// argument is one argument of a state.
type argument struct {
	value   value.Value
	exact   string   // equal for arguments that mean the same; never shown
	sources []source // the files of the tree that it names
}

// source is a file of the tree that a state reads, where the preview does not show what comes of it.
type source struct {
	url string
	item
}

// arguments returns what is compared of a state besides its writes. It has none if the state is nil.
func (s *sideState) arguments(leftOut func(name string, role state.Role) bool, withInputs bool) (map[string]argument, error) {
	if s == nil {
		return nil, nil
	}
	given := value.NewDict("name", s.Chunk.Name, "function", s.Chunk.FunctionName())
	given.Update(s.Chunk.Args)
	args := map[string]argument{}
	for key, v := range given.All() {
		name := value.Str(key)
		if leftOut(name, s.RoleOf(name)) {
			continue
		}
		arg := argument{value: s.normalize(name, v)}
		inputs := map[string]value.Value{}
		if withInputs {
			if err := s.readInputs(name, &arg, inputs); err != nil {
				return nil, err
			}
		}
		arg.exact = string(appendExact(nil, canonical(arg.value, inputs)))
		args[name] = arg
	}
	return args, nil
}

// normalize gives an argument one form however it was written, and looks up the data that it names.
func (s *sideState) normalize(name string, v value.Value) value.Value {
	items, isList := value.AsSequence(v)
	node, role := s.side.renderer.Node(), s.RoleOf(name)
	switch {
	case isList && engine.IsRequisite(name):
		// Their order follows that of the files, and counts only if the run order changes with it.
		items = slices.SortedFunc(slices.Values(items), func(a, b value.Value) int { return cmp.Compare(value.Repr(a), value.Repr(b)) })
		return value.NewList(slices.CompactFunc(items, value.Equal)...)
	case s.isMode(name, v):
		return "0" + strings.TrimLeft(value.Str(v), "0")
	case role.Is(state.PillarKeys):
		return s.lookUp(node.Pillar, v)
	case role.Is(state.GrainsKeys):
		return s.lookUp(node.Grains, v)
	case role.Is(state.PolicyName):
		if policy, known := s.side.policies[value.Str(v)]; known {
			return value.NewDict(v, value.NewDict(
				"ca", policy.CA, "common_name", policy.CommonName, "organizations", value.Strings(policy.Organizations),
				"client", policy.Client, "server", policy.Server, "names", value.Strings(policy.Names), "days", policy.Days,
			))
		}
	}
	return v
}

func (s *sideState) isMode(name string, v value.Value) bool {
	return s.Subject == state.File && s.RoleOf(name).Is(state.ModeRoles) && strings.Trim(value.Str(v), "01234567") == ""
}

func (s *sideState) lookUp(data *value.Dict, keys value.Value) value.Value {
	delimiter, _ := s.Value(state.Delimiter).(string)
	found := value.NewDict()
	for _, key := range value.Texts(keys) {
		v, _ := value.Traverse(data, key, cmp.Or(delimiter, ":"))
		found.Set(key, v)
	}
	s.Sensitive = s.Sensitive || len(value.SecretTexts(found)) > 0
	return found
}

// canonical returns v with its mappings sorted, and with what each input holds in place of its name.
func canonical(v value.Value, inputs map[string]value.Value) value.Value {
	if text, ok := v.(string); ok && inputs[text] != nil {
		return inputs[text]
	}
	items, isList := value.AsSequence(v)
	if dict, ok := v.(*value.Dict); ok {
		items, isList = append([]value.Value{nil}, sortedPairs(dict)...), true
	}
	if !isList {
		return v
	}
	result := make(value.Tuple, len(items))
	for i, part := range items {
		result[i] = canonical(part, inputs)
	}
	return result
}

func sortedPairs(dict *value.Dict) []value.Value {
	pairs := dict.Pairs()
	slices.SortStableFunc(pairs, func(a, b value.Value) int {
		return cmp.Compare(value.Str(a.(value.Tuple)[0]), value.Str(b.(value.Tuple)[0]))
	})
	return pairs
}

// readInputs adds to arg the sources that it names, and to contents what each of its texts stands for.
// A template that needs more than is known offline is compared as written.
func (s *sideState) readInputs(name string, arg *argument, contents map[string]value.Value) error {
	for _, input := range s.Inputs() {
		if input.Err != nil {
			return input.Err
		}
		if input.Argument != name || len(input.Parts) == 0 {
			continue
		}
		result := value.NewList()
		if _, words, found := strings.Cut(input.Given, " "); found && input.URL != "" {
			result.Items = append(result.Items, words) // a script's arguments
		}
		for _, part := range input.Parts {
			s.Sensitive, s.renderErr = s.Sensitive || part.Sensitive, cmp.Or(s.renderErr, part.Err)
			found, err := sourceOf(input, part)
			if err != nil {
				return err
			}
			arg.sources = append(arg.sources, found)
			result.Items = append(result.Items, strings.TrimPrefix(found.url, cmp.Or(input.URL, found.url)), found.hash)
		}
		contents[input.Given] = result
	}
	return nil
}

func sourceOf(input preview.Input, part *preview.Part) (found source, err error) {
	found.url = "salt://" + part.Path
	if input.URL == "" {
		found.url = input.Argument
	}
	switch {
	case part.Rendered:
		found.item, err = textItem(part.Text)
	case input.URL == "":
		found.item, err = textItem(input.Given)
	default:
		found.item, err = describe(preview.Entry{Path: part.Origin, Kind: preview.File, Size: part.Size, Hash: part.Hash, Open: part.Open})
	}
	return found, err
}

// rendersAllTemplates reports whether the state has templates, and all of them render, so that its variables need no comparing.
func (s *sideState) rendersAllTemplates() bool {
	if s == nil || s.FromElsewhere() {
		return false
	}
	return len(s.Inputs()) > 0 && !slices.ContainsFunc(s.Inputs(), func(input preview.Input) bool {
		return len(input.Parts) == 0 || slices.ContainsFunc(input.Parts, func(part *preview.Part) bool { return !part.Rendered })
	})
}

// changedArguments returns the names of the arguments that differ, sorted.
func changedArguments(before, after map[string]argument) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	names = slices.DeleteFunc(names, func(name string) bool { return before[name].exact == after[name].exact })
	slices.Sort(names)
	return slices.Compact(names)
}
