// Package pillar compiles the private data of one node. It runs on the master, so its templates can reach
// the pillar's files and the node's grains, and nothing else.
package pillar

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// Compile returns the pillar of the node with the given grains. Each of set has the form a:b=value.
// The result shares nothing with the cache or with other results. Each encrypted value has a stand-in.
func Compile(ctx context.Context, t *tree.Tree, grains *value.Dict, set []string, cache *render.Cache) (*value.Dict, error) {
	return Keys{}.Compile(ctx, t, grains, set, cache)
}

// Compile is the function Compile, with the encrypted values opened as k says.
func (k Keys) Compile(ctx context.Context, t *tree.Tree, grains *value.Dict, set []string, cache *render.Cache) (*value.Dict, error) {
	cache = cache.For(ctx)
	o := opener{Keys: k, meter: cache.Meter(), files: map[string]tree.File{}}
	pillar, err := o.compile(ctx, t, grains, set, cache)
	if err == nil {
		return pillar, nil
	}
	if !secret.Holds(err.Error()) {
		return nil, err
	}
	problems := slices.Clone(diag.From(err))
	for i := range problems {
		problems[i] = problems[i].Masked(secret.Elide)
	}
	return nil, problems
}

func (o *opener) compile(ctx context.Context, t *tree.Tree, grains *value.Dict, set []string, cache *render.Cache) (pillar *value.Dict, err error) {
	defer value.CatchLimit(&err)
	if t.PillarData != nil {
		pillar, err = fromFile(secret.Stamped(o.noteFile(*t.PillarData)), cache)
	} else {
		pillar, err = o.fromFolder(ctx, t, grains, cache)
	}
	if err != nil {
		return nil, err
	}
	var fromTree []foundSecret
	if o.Trust != nil && len(set) > 0 {
		fromTree = secretsOf(nil, nil, pillar)
	}
	if o.BeforeSet != nil {
		o.BeforeSet(pillar, set)
	}
	for _, assignment := range set {
		if err := override(pillar, secret.Stamp(assignment)); err != nil {
			return nil, err
		}
	}
	if o.Trust != nil {
		if err := (secretCheck{*o.Trust, t, grains, cache, o.compiled}).check(ctx, pillar, fromTree, len(set) > 0); err != nil {
			return nil, err
		}
	}
	o.open(pillar)
	return pillar, o.problems.Err()
}

func fromFile(file tree.File, cache *render.Cache) (*value.Dict, error) {
	source, err := render.Data(file, cache)
	if err != nil {
		return nil, err
	}
	source.GPG = render.NamesGPG(source.Text, "")
	root, err := parse(source)
	pillar := value.NewDict()
	if data, ok := root.Value.(*value.Dict); ok {
		merge(cache.Meter(), pillar, data, false)
	}
	return pillar, err
}

func parse(source *render.Source) (codec.YAMLNode, error) {
	root, err := source.Parse(codec.ParseOptions{Ordered: true, Secrets: true})
	if err == nil {
		err = refusePGP(source, root)
	}
	if err == nil && value.Truth(root.Value) && !root.IsMapping() {
		err = source.Problem(root.Line, "a pillar file must be a mapping, not %s", value.TypeName(root.Value))
	}
	return root, err
}

// merge leaves src alone and keeps nothing of it, as it may come from the cache.
func merge(meter *budget.Meter, dst, src *value.Dict, mergeLists bool) {
	meter.Merge(dst, meter.Copy(src).(*value.Dict), mergeLists)
}

func (o *opener) fromFolder(ctx context.Context, t *tree.Tree, grains *value.Dict, cache *render.Cache) (*value.Dict, error) {
	pillar := value.NewDict()
	if t.Pillar == nil {
		return pillar, nil
	}
	r := render.NewForPillar(tree.Mapped(t.Pillar, o.noteFile), grains, cache)
	file, err := r.Files().File(tree.TopName)
	hasTop := !errors.Is(err, fs.ErrNotExist)
	if err != nil && hasTop {
		return nil, err
	}
	settings, _ := top.ReadSettings(t, cache) // reading either top file reports its fault
	c := &compiler{r: r, own: map[string]*value.Dict{}, parsed: map[string]parsed{}, inFileTree: map[string]diag.Pos{}, mergeLists: settings.Pillar.MergeLists}
	if !hasTop && settings.Pillar.FileTree == nil {
		return pillar, refuseUnreachable(t.Pillar)
	}
	if o.compiled = c; !hasTop {
		return pillar, cmp.Or(refuseUnreachable(t.Pillar), c.addFileTree(ctx, pillar, settings))
	}
	entries, err := top.MatchingPillar(ctx, t, c.r, file, cache)
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, entry := range entries {
		for _, name := range entry.Names {
			if !listed[name.SLS] {
				listed[name.SLS] = true
				c.gather(ctx, pillar, request{pattern: name.SLS, pos: name.Pos, optional: entry.IgnoreMissing, route: []diag.Pos{entry.Pos, name.Pos}})
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := c.problems.Err(); err != nil {
		return pillar, err
	}
	return pillar, c.addFileTree(ctx, pillar, settings)
}

// refuseUnreachable keeps a pillar folder without a top file from passing as an empty pillar.
func refuseUnreachable(files tree.Files) error {
	all, err := files.Under("")
	if at := slices.IndexFunc(all, func(file tree.File) bool { return strings.HasSuffix(file.Path, ".sls") }); at >= 0 {
		return diag.Errorf(diag.Other, "", "no node gets %s, as the pillar folder has no top.sls%s", all[at].Origin, diag.Hint("add one that selects it"))
	}
	return err
}

const (
	// maxValues bounds what includes multiply. A long text counts as several.
	maxValues, bytesPerValue = 2_000_000, 256
	// After this many problems no further file is read.
	maxProblems = 100
	// The bytes that an include takes, for each file on its route.
	includeCost = 128
)

func size(v value.Value) int {
	switch v := v.(type) {
	case string:
		return 1 + len(v)/bytesPerValue
	case value.Secret:
		return 1 + v.Size()/bytesPerValue
	case *value.Dict:
		total := 1
		for key, item := range v.Inspect() {
			total += size(key) - 1 + size(item)
		}
		return total
	}
	total := 1
	for _, item := range value.Children(v) {
		total += size(item)
	}
	return total
}

type compiler struct {
	merged   int
	r        *render.Renderer
	own      map[string]*value.Dict // what each rendered file defines itself
	parsed   map[string]parsed
	problems diag.List

	mergeLists bool
	inFileTree map[string]diag.Pos // where each secret of that layout is
}

// parsed tells where the values of a file are written, and how it came to be rendered.
type parsed struct {
	source *render.Source
	root   codec.YAMLNode
	route  []diag.Pos
}

func isInclude(entry codec.YAMLNode) bool { return entry.Key == "include" }

// request is a mention of pillar files in the top file or in an include.
type request struct {
	pattern  string
	pos      diag.Pos
	optional bool
	depth    int         // of includes
	key      string      // the path to nest the data under
	defaults *value.Dict // template variables
	route    []diag.Pos  // from the top file to here
}

// gather merges the files of a request into dst.
func (c *compiler) gather(ctx context.Context, dst *value.Dict, req request) {
	meter := budget.From(ctx)
	meter.At(req.pos)
	names, err := c.r.MatchSLS(req.pattern)
	if err != nil {
		c.problems = append(c.problems, diag.At(req.pos, "%v", err))
		return
	}
	for _, name := range names {
		meter.Check()
		if c.merged > maxValues || len(c.problems) >= maxProblems || ctx.Err() != nil {
			return
		}
		// As in Salt, a file that is included again gives its own keys as first rendered. That also ends cycles.
		data, rendered := c.own[name]
		if !rendered || req.depth == 0 {
			data = c.file(ctx, name, req)
		}
		if data.Len() == 0 {
			continue
		}
		c.merged += size(data)
		if c.merged > maxValues {
			c.problems = append(c.problems, diag.At(req.pos, "the pillar is past the limit of %d merged values", maxValues).Of(diag.PastLimit, ""))
			return
		}
		if req.key != "" {
			for _, key := range slices.Backward(strings.Split(req.key, ":")) {
				data = value.NewDict(key, data)
			}
		}
		merge(meter, dst, data, c.mergeLists)
	}
}

// file returns a file's data over that of its includes, or nil after a problem.
func (c *compiler) file(ctx context.Context, name string, req request) *value.Dict {
	file, err := c.r.FindSLS(name)
	if err != nil {
		if diag.ClassOf(err).Kind != diag.MissingSLS || !req.optional {
			c.problems = append(c.problems, diag.At(req.pos, "in the pillar, %w", err))
		}
		return nil
	}
	c.own[name] = nil
	source, err := c.r.SLS(ctx, name, file, req.defaults)
	var root codec.YAMLNode
	if err == nil {
		root, err = parse(source)
		c.parsed[name] = parsed{source, root, req.route}
	}
	c.problems = append(c.problems, diag.From(err)...)
	own, _ := root.Value.(*value.Dict)
	at := slices.IndexFunc(root.Children, isInclude)
	c.own[name] = own
	if at < 0 {
		return own
	}
	own = own.Copy()
	own.Delete("include")
	c.own[name] = own
	data := value.NewDict()
	for _, include := range c.includes(source, file, root.Children[at], req) {
		c.gather(ctx, data, include)
	}
	merge(source.Meter(), data, own, c.mergeLists)
	return data
}

func (c *compiler) includes(source *render.Source, file tree.File, list codec.YAMLNode, outer request) []request {
	fail := func(line int, format string, args ...any) []request {
		c.problems = append(c.problems, source.Problem(line, format, args...))
		return nil
	}
	if !list.IsList() {
		return fail(list.Line, "include must be a list of SLS names")
	}
	if outer.depth >= value.MaxDepth {
		return fail(list.Line, "%w", diag.Errorf(diag.PastLimit, "", "includes are past the nesting limit of %d", value.MaxDepth))
	}
	var requests []request
	defaults := outer.defaults
	for _, item := range list.Children {
		req := request{pos: source.Pos(item.Line), depth: outer.depth + 1}
		req.route = append(slices.Clone(outer.route), req.pos)
		name, valid := item.Value.(string)
		if item.IsMapping() && len(item.Children) == 1 {
			name = value.Str(item.Children[0].Key)
			req.key, defaults, valid = includeOptions(item.Children[0])
		}
		if !valid {
			return fail(item.Line, "an include must be an SLS name, alone or above `key: a:b` and a mapping `defaults:`")
		}
		if strings.Count(req.key, ":") >= value.MaxDepth {
			return fail(item.Line, "%w", diag.Errorf(diag.PastLimit, "", "the key is past the nesting limit of %d", value.MaxDepth))
		}
		source.Meter().Spend(includeCost*(req.depth+1) + len(name))
		if len(value.SecretTexts(defaults)) > 0 {
			return fail(item.Line, "defaults cannot hold a secret, as the included file would turn it into plain text")
		}
		var err error
		if req.pattern, err = render.Absolute(name, file); err != nil {
			return fail(item.Line, "%v", err)
		}
		req.defaults = defaults // Salt hands them on to the plain includes that follow
		requests = append(requests, req)
	}
	return requests
}

func includeOptions(options codec.YAMLNode) (key string, defaults *value.Dict, valid bool) {
	valid = options.IsMapping()
	for _, option := range options.Children {
		var ok bool
		switch option.Key {
		case "key":
			key, ok = option.Value.(string)
		case "defaults":
			defaults, ok = option.Value.(*value.Dict)
		}
		valid = valid && (ok || option.Value == nil)
	}
	return key, defaults, valid
}
