package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/preview"
)

var (
	textArguments     = []string{"source", "contents", "contents_pillar", "contents_grains", "dataset", "dataset_pillar"}
	templateArguments = []string{"template", "context", "defaults"}
	// contentArguments say how a file's text is made, which does not matter once the text itself is compared.
	contentArguments = slices.Concat(textArguments, templateArguments, []string{
		"source_hash", "source_hash_name", "skip_verify", "contents_newline", "contents_delimiter", "serializer", "formatter", "serializer_opts",
	})
	forwardRequisites = []string{
		"require", "require_any", "watch", "watch_any", "listen", "prereq", "onchanges", "onchanges_any", "onfail", "onfail_any", "onfail_all",
	}
	// backwardRequisites show on the state at the other end.
	backwardRequisites = []string{"require_in", "watch_in", "listen_in", "prereq_in", "prerequired", "onchanges_in", "onfail_in"}
	requisites         = slices.Concat(forwardRequisites, backwardRequisites)
	modeArguments      = []string{"mode", "dir_mode", "file_mode"}
	ownerArguments     = []string{"user", "group"}
	// publicArguments may be shown of a state that hides its text.
	publicArguments = slices.Concat(requisites, modeArguments, ownerArguments, []string{"name", "function", "makedirs", "show_changes", "show_diff"})
)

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
func (s *state) arguments(leftOut []string, withInputs bool) (map[string]argument, error) {
	if s == nil {
		return nil, nil
	}
	given := value.NewDict("name", s.Chunk.Name, "function", s.Chunk.FunctionName())
	given.Update(s.Chunk.Args)
	args := map[string]argument{}
	for key, v := range given.All() {
		name := value.Str(key)
		if slices.Contains(leftOut, name) {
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
func (s *state) normalize(name string, v value.Value) value.Value {
	items, isList := value.AsSequence(v)
	node := s.side.renderer.Node()
	switch {
	case isList && slices.Contains(requisites, name):
		// Their order follows that of the files, and counts only if the run order changes with it.
		items = slices.SortedFunc(slices.Values(items), func(a, b value.Value) int { return cmp.Compare(value.Repr(a), value.Repr(b)) })
		return value.NewList(slices.CompactFunc(items, value.Equal)...)
	case s.isMode(name, v):
		return "0" + strings.TrimLeft(value.Str(v), "0")
	case name == "contents_pillar" || name == "dataset_pillar":
		return s.lookUp(node.Pillar, v)
	case name == "contents_grains":
		return s.lookUp(node.Grains, v)
	case name == "policy" && s.Chunk.Module == "pki":
		if policy, known := s.side.policies[value.Str(v)]; known {
			return value.NewDict(v, value.NewDict(
				"ca", policy.CA, "common_name", policy.CommonName, "organizations", value.Strings(policy.Organizations),
				"client", policy.Client, "server", policy.Server, "names", value.Strings(policy.Names), "days", policy.Days,
			))
		}
	}
	return v
}

func (s *state) isMode(name string, v value.Value) bool {
	return s.Chunk.Module == "file" && slices.Contains(modeArguments, name) && strings.Trim(value.Str(v), "01234567") == ""
}

func (s *state) lookUp(data *value.Dict, keys value.Value) value.Value {
	delimiter, _ := s.Chunk.Args.Get("contents_delimiter").(string)
	found := value.NewDict()
	for _, key := range preview.Texts(keys) {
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
func (s *state) readInputs(name string, arg *argument, contents map[string]value.Value) error {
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
func (s *state) rendersAllTemplates() bool {
	if s == nil || preview.FromElsewhere(s.Chunk) {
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
