package treediff

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/staging"
	"kmaster/internal/tree"
	"kmaster/internal/value"
)

var (
	// contentArguments say how a file's text is made, which does not matter once the text itself is compared.
	contentArguments = []string{
		"source", "source_hash", "source_hash_name", "skip_verify", "template", "context", "defaults",
		"contents", "contents_pillar", "contents_grains", "contents_newline", "contents_delimiter",
		"dataset", "dataset_pillar", "serializer", "formatter", "serializer_opts",
	}
	requisites = []string{
		"require", "require_any", "watch", "watch_any", "listen", "listen_in", "prereq", "prerequired",
		"onchanges", "onchanges_any", "onfail", "onfail_any", "onfail_all",
	}
	modeArguments  = []string{"mode", "dir_mode", "file_mode"}
	ownerArguments = []string{"user", "group"}
	// openArguments may be shown of a state that hides its text.
	openArguments = slices.Concat(requisites, modeArguments, ownerArguments, []string{"name", "function", "makedirs", "show_changes", "show_diff"})
)

// argument is one argument of a state.
type argument struct {
	value   value.Value
	exact   string   // equal for arguments that mean the same; never shown
	sources []source // the files of the tree that it names
}

// source is a file of the tree that a state reads, where staging does not show what comes of it.
type source struct {
	url string
	item
}

// arguments returns what is compared of a state besides its writes. It has none if the state is nil.
func (s *state) arguments(ctx context.Context, withContent bool) (map[string]argument, error) {
	if s == nil {
		return nil, nil
	}
	given := value.NewDict("name", s.Chunk.Name, "function", s.Chunk.FunctionName())
	given.Update(s.Chunk.Args)
	args := map[string]argument{}
	for key, v := range given.All() {
		name := value.Str(key)
		if !withContent && slices.Contains(contentArguments, name) {
			continue
		}
		arg := argument{value: s.normal(name, v)}
		meaning, err := s.meaning(ctx, arg.value, &arg.sources)
		if err != nil {
			return nil, err
		}
		arg.exact = string(appendExact(nil, meaning))
		args[name] = arg
	}
	return args, nil
}

// normal evens out the ways to write an argument, and looks up the data that it names.
func (s *state) normal(name string, v value.Value) value.Value {
	items, isList := value.AsSequence(v)
	node := s.side.renderer.Node()
	switch {
	case isList && slices.Contains(requisites, name):
		// Their order follows that of the files, and counts only if the run order changes with it.
		items = slices.SortedFunc(slices.Values(items), func(a, b value.Value) int { return cmp.Compare(value.Repr(a), value.Repr(b)) })
		return value.NewList(slices.CompactFunc(items, value.Equal)...)
	case s.Chunk.Module == "file" && slices.Contains(modeArguments, name) && strings.Trim(value.Str(v), "01234567") == "":
		return "0" + strings.TrimLeft(value.Str(v), "0")
	case name == "contents_pillar" || name == "dataset_pillar":
		return s.lookUp(node.Pillar, v)
	case name == "contents_grains":
		return s.lookUp(node.Grains, v)
	}
	return v
}

func (s *state) lookUp(data *value.Dict, keys value.Value) value.Value {
	delimiter, _ := s.Chunk.Args.Get("contents_delimiter").(string)
	found := value.NewDict()
	for _, key := range texts(keys) {
		v, _ := value.Traverse(data, key, cmp.Or(delimiter, ":"))
		found.Set(key, v)
	}
	s.secret = s.secret || len(value.SecretTexts(found)) > 0
	return found
}

// meaning returns v with its mappings sorted, and with the content of each file of the tree in place of its name.
func (s *state) meaning(ctx context.Context, v value.Value, sources *[]source) (value.Value, error) {
	items, isList := value.AsSequence(v)
	if dict, ok := v.(*value.Dict); ok {
		items, isList = append([]value.Value{nil}, sortedPairs(dict)...), true
	}
	if isList {
		meant := make(value.Tuple, len(items))
		for i, part := range items {
			var err error
			if meant[i], err = s.meaning(ctx, part, sources); err != nil {
				return nil, err
			}
		}
		return meant, nil
	}
	url, _ := v.(string)
	name, inTree := strings.CutPrefix(url, "salt://")
	if !inTree {
		return v, nil
	}
	name, _, _ = strings.Cut(name, "?")
	found, err := s.read(ctx, strings.Trim(name, "/"))
	if len(found) == 0 {
		return v, err
	}
	*sources = append(*sources, found...)
	meant := value.NewList()
	for _, file := range found {
		meant.Items = append(meant.Items, strings.TrimPrefix(file.url, "salt://"+name), file.hash)
	}
	return meant, err
}

func sortedPairs(dict *value.Dict) []value.Value {
	pairs := dict.Pairs()
	slices.SortStableFunc(pairs, func(a, b value.Value) int {
		return cmp.Compare(value.Str(a.(value.Tuple)[0]), value.Str(b.(value.Tuple)[0]))
	})
	return pairs
}

// read returns the file of the tree at name, or the files below it.
func (s *state) read(ctx context.Context, name string) ([]source, error) {
	all := s.side.renderer.Files()
	file, err := all.File(name)
	files := []tree.File{file}
	if errors.Is(err, fs.ErrNotExist) {
		files, err = all.Under(name)
	}
	if err != nil {
		return nil, err
	}
	found := make([]source, len(files))
	for i, file := range files {
		found[i].url = "salt://" + file.Path
		if found[i].item, err = s.content(ctx, file); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// content renders a source if it is a template. One that needs more than is known offline is compared as written.
func (s *state) content(ctx context.Context, file tree.File) (item, error) {
	args, renderer := s.Chunk.Args, s.side.renderer
	engine, given := args.Lookup("template")
	byDefault := !given && s.Chunk.Module == "file" && slices.Contains([]string{"append", "prepend", "blockreplace"}, s.Chunk.Function)
	if byDefault || strings.EqualFold(value.Str(engine), "jinja") {
		vars := value.NewDict("name", s.Chunk.Name, "source", "salt://"+file.Path)
		for _, layer := range []value.Value{args, args.Get("defaults"), args.Get("context")} {
			dict, _ := layer.(*value.Dict)
			vars.Update(dict)
		}
		reads := renderer.SecretReads()
		text, err := renderer.File(ctx, file, vars)
		if err == nil {
			s.secret = s.secret || renderer.SecretReads() != reads
			return textItem(text)
		}
		s.unrendered = err
	}
	return describe(staging.Entry{Path: file.Origin, Kind: staging.File, Size: file.Size, Hash: file.Hash, Open: file.Open})
}

// changedArguments returns the names of the arguments that differ, sorted.
func changedArguments(before, after map[string]argument) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	names = slices.DeleteFunc(names, func(name string) bool { return before[name].exact == after[name].exact })
	slices.Sort(names)
	return slices.Compact(names)
}
