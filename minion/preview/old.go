package preview

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// Func is Run.
type Func func(ctx context.Context, renderer *render.Renderer, chunks []*sls.Chunk) Node

// WithPolicies is Policies.Check.
func (stage Func) WithPolicies(t *tree.Tree, cache *render.Cache) Func {
	policies := ReadPolicies(t, cache)
	return func(ctx context.Context, renderer *render.Renderer, chunks []*sls.Chunk) Node {
		node := stage(ctx, renderer, chunks)
		policies.Check(renderer, node)
		return node
	}
}

// Abilities is the functions below.
type Abilities struct{}

// HasState is HasState.
func (Abilities) HasState(function string) bool { return HasState(function) }

// Answers is Answers.
func (Abilities) Answers(function string) bool { return Answers(function) }

// TakesText is TakesText.
func (Abilities) TakesText(module, argument string) bool { return TakesText(module, argument) }

// WritesWhole reports whether a state's function replaces files, rather than edits them.
func WritesWhole(chunk *sls.Chunk) bool {
	return chunk.IsAny("file.managed", "file.recurse", "file.serialize")
}

// IsEdit reports whether a state changes a part of a file.
func IsEdit(chunk *sls.Chunk) bool {
	return chunk.IsAny("ini", "file.replace", "file.append", "file.prepend", "file.line", "file.comment", "file.uncomment",
		"file.blockreplace", "file.keyvalue")
}

// IsConditional reports whether a guard or a requisite may keep a state from acting.
func IsConditional(chunk *sls.Chunk) bool {
	conditions := []string{"onlyif", "unless", "creates", "onchanges", "onchanges_any", "onfail", "onfail_any", "onfail_all", "prereq"}
	return slices.ContainsFunc(conditions, func(arg string) bool { return chunk.Args.Has(arg) })
}

// Merges reports whether a state that writes a whole file keeps what a node has in it, and so is an edit there.
func Merges(chunk *sls.Chunk) bool {
	merge := chunk.Args.Get("merge_if_exists")
	return merge != nil && merge != false
}

// FromElsewhere reports whether one of a state's sources is a download or a file of the node.
func FromElsewhere(chunk *sls.Chunk) bool {
	return slices.ContainsFunc(sourcesOf(chunk), func(url string) bool { return !strings.HasPrefix(strings.TrimSpace(url), treeScheme) })
}

func sourcesOf(chunk *sls.Chunk) []string {
	return Texts(value.NewList(chunk.Args.Get("source"), chunk.Args.Get("sources")))
}

// Texts returns the plain strings in v, at any depth.
func Texts(v value.Value) []string {
	if text, ok := v.(string); ok {
		return []string{text}
	}
	var found []string
	for _, item := range value.Children(v) {
		found = append(found, Texts(item)...)
	}
	return found
}

// Label is State.Label.
func Label(renderer *render.Renderer, chunk *sls.Chunk, text string) string {
	return State{Instance: new(catalog().Instance(chunk))}.Label(renderer, text)
}
