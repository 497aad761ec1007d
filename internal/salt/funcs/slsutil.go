package funcs

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

func slsutilFunctions() []Definition {
	smart := mergeStrategy{Strategy: "smart", Renderer: "yaml"}
	return []Definition{
		{Name: "slsutil.file_exists", Summary: "Tells whether the tree has a file.", Effect: Pure, New: Defaults(treeHas{list: Tree.Paths})},
		{Name: "slsutil.dir_exists", Summary: "Tells whether the tree has a folder.", Effect: Pure, New: Defaults(treeHas{list: folderPaths})},
		{Name: "slsutil.path_exists", Summary: "Tells whether the tree has a file or a folder.", Effect: Pure, New: Defaults(treeHas{list: allPaths})},
		{Name: "slsutil.findup", Summary: "Finds a file in a folder of the tree, or above it.", Effect: Pure, New: Defaults(findUp{})},
		{Name: "slsutil.renderer", Summary: "Renders a file of the tree, or a text.", Effect: Pure, New: Defaults(renderNested{Pipeline: "jinja|yaml"}),
			Order: "path string default_renderer * saltenv", Unsupported: []string{"saltenv=base"}, DependsOn: onNoInput, Cost: jinja.ParsingCost},
		{Name: "slsutil.update", Summary: "Merges one mapping into another.", Effect: Pure, New: Defaults(update{Recursive: true}), DependsOn: mergesUnknowns},
		{Name: "slsutil.merge", Summary: "Returns the merge of two mappings.", Effect: Pure, New: Defaults(mergeTwo{mergeStrategy: smart}),
			DependsOn: mergesUnknowns},
		{Name: "slsutil.merge_all", Summary: "Returns the merge of a list of mappings.", Effect: Pure, New: Defaults(mergeAll{mergeStrategy: smart}),
			DependsOn: onNoInput},
		{Name: "slsutil.boolstr", Summary: "Returns one of two values, by the truth of a third.", Effect: Pure, Transforms: true,
			New: Defaults(boolText{Yes: "true", No: "false"})},
		{Name: "slsutil.serialize", Summary: "Writes a value as JSON or YAML.", Effect: Pure, Transforms: true,
			New: Defaults(serialize{}), DependsOn: onNoInput, Cost: jinja.SerializingCost},
		{Name: "slsutil.deserialize", Summary: "Reads JSON or YAML.", Effect: Pure, Transforms: true, Parses: "stream_or_string",
			New: Defaults(deserialize{}), DependsOn: onNoInput, Cost: jinja.ParsingCost},
	}
}

type treeHas struct {
	Path    string `arg:"path,required"`
	SaltEnv string `arg:"saltenv"`

	list func(Tree) ([]string, error)
}

func (t *treeHas) Evaluate(_ context.Context, env *Env) (value.Value, error) {
	if err := onlyBase(t.SaltEnv); err != nil {
		return nil, err
	}
	names, err := t.list(env.Tree)
	return slices.Contains(names, t.Path), err
}

func allPaths(tree Tree) ([]string, error) {
	files, err := tree.Paths()
	if err != nil {
		return nil, err
	}
	folders, err := folderPaths(tree)
	return append(files, folders...), err
}

type findUp struct {
	Start   string      `arg:"startpath"`
	Names   value.Value `arg:"filenames,required"`
	SaltEnv string      `arg:"saltenv"`
}

func (f *findUp) Evaluate(ctx context.Context, env *Env) (value.Value, error) {
	if err := onlyBase(f.SaltEnv); err != nil {
		return nil, err
	}
	names, ok := value.AsSequence(f.Names)
	if !ok {
		names = []value.Value{f.Names}
	}
	paths, err := allPaths(env.Tree)
	if err != nil {
		return nil, err
	}
	start, meter := path.Clean(f.Start), budget.From(ctx)
	if start != "." && !slices.Contains(paths, start) {
		return nil, fmt.Errorf("the tree has no %q to start from", start)
	}
	for dir := start; ; dir = path.Dir(dir) {
		for _, name := range names {
			meter.Check()
			if found := path.Join(dir, value.Str(name)); slices.Contains(paths, found) {
				return found, nil
			}
		}
		if dir == "." {
			return nil, fmt.Errorf("%s is not in %q or above it", value.Repr(f.Names), start)
		}
	}
}

type renderNested struct {
	URL      string      `arg:"path"`
	Text     string      `arg:"string"`
	Pipeline string      `arg:"default_renderer"`
	Vars     *value.Dict `arg:"**"`
}

func (r *renderNested) Evaluate(ctx context.Context, env *Env) (value.Value, error) {
	if (r.URL == "") == (r.Text == "") {
		return nil, errors.New("give either path or string")
	}
	return env.Tree.Render(ctx, r.URL, r.Text, r.Pipeline, r.Vars)
}

type update struct {
	Dest       *value.Dict `arg:"dest,required"`
	Source     *value.Dict `arg:"upd,required"`
	Recursive  bool        `arg:"recursive_update"`
	MergeLists bool        `arg:"merge_lists"`
}

func (u *update) Evaluate(ctx context.Context, _ *Env) (value.Value, error) {
	meter := budget.From(ctx)
	if u.Recursive {
		meter.Merge(u.Dest, u.Source, u.MergeLists)
	} else {
		u.Dest.Update(u.Source)
		meter.Value(u.Dest, 0)
	}
	return u.Dest, nil
}

type mergeTwo struct {
	Under *value.Dict `arg:"obj_a,required"`
	Over  *value.Dict `arg:"obj_b,required"`
	mergeStrategy
}

func (m *mergeTwo) Evaluate(ctx context.Context, _ *Env) (value.Value, error) {
	return m.mergedCopy(budget.From(ctx), m.Under, m.Over)
}

type mergeAll struct {
	Items []value.Value `arg:"lst,required"`
	mergeStrategy
}

func (m *mergeAll) Evaluate(ctx context.Context, _ *Env) (value.Value, error) {
	merged, meter := value.NewDict(), budget.From(ctx)
	for i, item := range m.Items {
		dict, ok := item.(*value.Dict)
		if !ok {
			return nil, fmt.Errorf("item %d must be a mapping, not %s", i, value.TypeName(item))
		}
		var err error
		if merged, err = m.mergedCopy(meter, merged, dict); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

type boolText struct {
	Condition bool        `arg:"value,required"`
	Yes       value.Value `arg:"true"`
	No        value.Value `arg:"false"`
}

func (b *boolText) Evaluate(context.Context, *Env) (value.Value, error) {
	if b.Condition {
		return b.Yes, nil
	}
	return b.No, nil
}

type serialize struct {
	Format  string      `arg:"serializer,required"`
	Data    value.Value `arg:"obj,required"`
	Options *value.Dict `arg:"**"`
}

type jsonOptions struct {
	Indent   int  `arg:"indent"`
	SortKeys bool `arg:"sort_keys"`
	ASCII    bool `arg:"ensure_ascii"`
}

type yamlOptions struct {
	Flow    value.Value `arg:"default_flow_style"`
	Unicode bool        `arg:"allow_unicode"`
}

var (
	jsonSignature = arguments.NewSignature(&jsonOptions{}, arguments.Rules{})
	yamlSignature = arguments.NewSignature(&yamlOptions{}, arguments.Rules{})
)

func (s *serialize) Evaluate(context.Context, *Env) (value.Value, error) {
	switch s.Format {
	case "json":
		var o jsonOptions
		if err := s.readOptions(jsonSignature, &o); err != nil {
			return nil, err
		}
		return codec.JSON(s.Data, codec.JSONOptions{Indent: o.Indent, SortKeys: o.SortKeys, ASCII: o.ASCII})
	case "yaml":
		var o yamlOptions
		if err := s.readOptions(yamlSignature, &o); err != nil {
			return nil, err
		}
		text, err := codec.YAML(s.Data, codec.YAMLOptions{Flow: value.Truth(o.Flow), FlowLeaves: o.Flow == nil, SortKeys: true, ASCII: !o.Unicode})
		return strings.TrimSuffix(strings.TrimSuffix(text, "\n...\n"), "\n"), err
	}
	return nil, unknownSerializer(s.Format)
}

func (s *serialize) readOptions(signature *arguments.Signature, target any) error {
	given, err := signature.Match(nil, s.Options)
	if err != nil {
		return err
	}
	return given.Fill(target)
}

type deserialize struct {
	Format string `arg:"serializer,required"`
	Text   string `arg:"stream_or_string,required"`
}

func (d *deserialize) Evaluate(ctx context.Context, _ *Env) (value.Value, error) {
	switch d.Format {
	case "json":
		return codec.ParseJSONWithin(budget.From(ctx), "", []byte(d.Text))
	case "yaml":
		node, err := codec.ParseYAML("", []byte(d.Text), codec.ParseOptions{Sensitive: true, Meter: budget.From(ctx)})
		return node.Value, err
	}
	return nil, unknownSerializer(d.Format)
}

func unknownSerializer(format string) error {
	return fmt.Errorf("the serializer %q is not supported; use yaml or json", format)
}
