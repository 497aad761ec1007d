package workflow

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// MasterID is the ID by which the pillar's top file selects a workflow's pillar. Salt's also ends in _master.
const MasterID = "kmaster_master"

// masterGrains has nothing of the machine, so that every master and the command line compile the same steps.
func masterGrains() *value.Dict { return value.NewDict("id", MasterID, "roles", value.NewList()) }

// workflowPillar is what a workflow's templates see: --set, over what the tree gives MasterID without its secrets.
type workflowPillar struct {
	values *value.Dict
	set    []setKey

	// A pillar that is written for nodes may not render without their grains. Then values has only --set.
	tree    *tree.Tree
	failure error
	absent  []absence // one for each mapping, the top first
}

// absence learns what was looked up in vain in the mapping at a path.
type absence struct {
	*value.Mark
	path []string
}

// setKey is the key of one --set, with a mark for each of its words.
type setKey struct {
	words []string
	marks []*value.Mark
}

func newPillar(ctx context.Context, t *tree.Tree, request Request, cache *render.Cache) (*workflowPillar, error) {
	p, set := &workflowPillar{tree: t}, request.Set
	ofTree := map[value.Secret]bool{}
	rendered := false
	keys := pillar.Keys{BeforeSet: func(values *value.Dict, _ []string) {
		rendered = true
		replaceSecrets(values, nil, func(secret value.Secret, _ []string) value.Secret {
			ofTree[secret] = true
			return secret
		})
	}}
	var err error
	if p.values, err = keys.Compile(ctx, t, masterGrains(), set, cache); err != nil && !rendered && ctx.Err() == nil {
		p.failure = err
		p.values, err = pillar.Compile(ctx, &tree.Tree{States: t.States}, masterGrains(), set, cache)
	}
	if err != nil {
		return nil, err
	}
	replaceSecrets(p.values, nil, func(secret value.Secret, path []string) value.Secret {
		if !ofTree[secret] && !secret.IsStandIn() {
			return secret
		}
		return value.NewLocked("the pillar key " + strings.Join(path, ":") +
			" is a secret, which a workflow cannot read; let a state read it from the node's own pillar")
	})
	if request.Removed != nil {
		p.values.Set(removedNodeKey, request.Removed.value())
	}
	p.watchAbsent(p.values, nil)
	for _, assignment := range set {
		p.watch(assignment)
	}
	return p, nil
}

// replaceSecrets changes lists and mappings in place.
func replaceSecrets(v value.Value, path []string, replace func(value.Secret, []string) value.Secret) value.Value {
	switch v := v.(type) {
	case value.Secret:
		return replace(v, path)
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = replaceSecrets(item, path, replace)
		}
	case *value.Dict:
		for key, item := range v.Inspect() {
			if secret, ok := replaceSecrets(item, append(path, value.Str(key)), replace).(value.Secret); ok {
				v.Set(key, secret)
			}
		}
	}
	return v
}

func (p *workflowPillar) watch(assignment string) {
	path, _, _ := strings.Cut(assignment, "=")
	var key setKey
	dict := p.values
	for word := range strings.SplitSeq(path, ":") {
		word = strings.TrimSpace(word)
		key.words = append(key.words, word)
		var inner *value.Dict
		for name, v := range dict.Inspect() {
			if name == word || value.Equal(name, codec.YAMLScalar(word)) {
				key.marks = append(key.marks, dict.Mark(name))
				inner, _ = v.(*value.Dict)
				break
			}
		}
		dict = inner
	}
	p.set = append(p.set, key)
}

// unreadSet reports the keys of --set that have had no effect. Nodes get none of them unless a template passes it on.
func (p *workflowPillar) unreadSet() (problems diag.List) {
	for _, key := range p.set {
		if len(key.marks) == len(key.words) && key.marks[len(key.marks)-1].Read() {
			continue
		}
		hint := diag.Hint("check its spelling, or pass it on to nodes under a step's pillar")
		if i := slices.IndexFunc(key.marks, func(mark *value.Mark) bool { return !mark.Read() }); i >= 0 {
			if meant, found := suggest.Closest(key.words[i], key.marks[i].Missed()); found {
				words := slices.Clone(key.words)
				words[i] = meant
				hint = diag.Hint("did you mean " + strings.Join(words, ":") + "?")
			}
		}
		problems = append(problems, diag.At(diag.Pos{}, "the workflow does not read the --set key %.200q%s", strings.Join(key.words, ":"), hint))
	}
	return problems
}

func (p *workflowPillar) watchAbsent(dict *value.Dict, path []string) {
	const noKey = "\x00"
	p.absent = append(p.absent, absence{dict.Mark(noKey), path})
	for key, v := range dict.Inspect() {
		if inner, ok := v.(*value.Dict); ok {
			p.watchAbsent(inner, append(slices.Clip(path), value.Str(key)))
		}
	}
}

// missed returns the paths that the templates have looked up and not found.
func (p *workflowPillar) missed() (paths [][]string) {
	for _, mapping := range p.absent {
		for _, key := range mapping.Missed() {
			paths = append(paths, append(slices.Clip(mapping.path), key))
		}
	}
	return paths
}

// withAdvice tells how to give a key for whose lack a template has failed.
func (p *workflowPillar) withAdvice(problems diag.List) diag.List {
	problems = slices.Clone(problems)
	for i, problem := range problems {
		for _, path := range p.missed() {
			if problem.Class == (diag.Class{Kind: diag.Undefined, Subject: "dict " + path[len(path)-1]}) && problem.Hint == "" {
				hint := diag.Hint("give it with --set " + strings.Join(path, ":") + "=VALUE")
				problems[i] = diag.At(problem.Pos, "%s%s", problem.Message, hint).Of(problem.Class.Kind, problem.Class.Subject)
			}
		}
	}
	return problems
}

var keyLike = regexp.MustCompile(`[\pL\pN_.-]+`)

// checkNotMissed reports the failure of the tree's pillar if the templates have looked for a key that it may have.
// They would otherwise fall back on a default.
func (p *workflowPillar) checkNotMissed() diag.List {
	if p.failure == nil {
		return nil
	}
	missed := map[string]bool{}
	for _, path := range p.missed() {
		missed[path[len(path)-1]] = true
	}
	wanted := p.mentioned(missed)
	if p.absent[0].Read() {
		wanted = "all keys"
	}
	if wanted == "" {
		return nil
	}
	first := diag.From(p.failure)[0]
	return diag.List{diag.At(first.Pos, "the workflow looks for %s in the pillar, which fails for the ID %s: %w; give the key with --set, "+
		"or keep this file from that ID in the pillar's top file", wanted, MasterID, diag.Errorf(first.Class.Kind, first.Class.Subject, "%s", first.Message))}
}

// mentioned returns one of keys that a file of the pillar spells out, or "".
func (p *workflowPillar) mentioned(keys map[string]bool) string {
	if len(keys) == 0 {
		return ""
	}
	var files []tree.File
	var err error
	if p.tree.PillarData != nil {
		files = append(files, *p.tree.PillarData)
	} else if files, err = p.tree.Pillar.Under(""); err != nil {
		return slices.Min(slices.Collect(maps.Keys(keys)))
	}
	for _, file := range files {
		text, _ := file.Text() // a file that is no text gives no key
		for _, word := range keyLike.FindAllString(text, -1) {
			if keys[word] {
				return word
			}
		}
	}
	return ""
}
