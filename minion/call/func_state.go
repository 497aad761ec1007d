package call

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/converge"
	"kmaster/minion/engine"
	"kmaster/minion/kit/shell"
	"kmaster/minion/modules"
	"kmaster/minion/state"
)

// stateRunner is a function that runs states, and returns Salt's dictionary of their results.
type stateRunner interface {
	compile(ctx context.Context, renderer *render.Renderer) ([]*sls.Chunk, error)
	isDryRun() bool
	ownPillar() *value.Dict // may be nil
}

func runStates(ctx context.Context, job converge.Job, function stateRunner) (node report.Node, rendered []string) {
	if own := function.ownPillar(); own.Len() > 0 {
		merged, err := pillar.Overridden(job.Pillar, own)
		if err != nil {
			return failure(fmt.Errorf("pillar: %w", err)), nil
		}
		job.Pillar = merged
	}
	job.Compile = function.compile
	outcome := converge.Run(ctx, job)
	if node = outcome.Node; len(node.States) == 0 {
		return node, outcome.Rendered
	}
	results := make(map[string]report.SaltState, len(node.States))
	for i, ran := range node.States {
		key, result := ran.Salt(i, job.Mode.IsDry())
		results[key] = result
	}
	var err error
	if node.Return, err = report.JSON(results, ""); err != nil {
		node.Return, node.Status, node.Errors = nil, report.NodeFailed, append(node.Errors, diag.From(err)...)
	}
	return node, outcome.Rendered
}

type single struct {
	Function string      `arg:"fun,required"`
	Name     string      `arg:"name,required"`
	Test     bool        `arg:"test"`
	Pillar   *value.Dict `arg:"pillar"`
	Rest     *value.Dict `arg:"**"`
}

func (s *single) isDryRun() bool         { return s.Test }
func (s *single) ownPillar() *value.Dict { return s.Pillar }

// Validate implements funcs.Validator, so that a misspelt state or argument starts no job.
func (s *single) Validate() error {
	catalog := modules.Catalog()
	definition := catalog[s.Function]
	if definition == nil && mayBePython(s.Function, slices.Collect(maps.Keys(catalog))) {
		return nil
	}
	if definition == nil {
		return diag.Errorf(diag.UnsupportedFunction, s.Function, "there is no state function %.80q%s", s.Function,
			suggest.DidYouMean(s.Function, slices.Sorted(maps.Keys(catalog))))
	}
	known := argumentsOf(definition)
	_, takesExtra := definition.New().(arguments.ExtraTaker)
	for key := range s.Rest.All() {
		name := value.Str(key)
		if name == "names" {
			return errors.New("it takes one name, and no names")
		}
		// A state that takes other keywords, as variables of its template, is spared only those that are no near miss.
		if hint := suggest.DidYouMean(name, known); !slices.Contains(known, name) && (!takesExtra || hint != "") {
			return diag.Errorf(diag.Other, "", "%s has no argument %q%s", s.Function, name, hint)
		}
	}
	return nil
}

func argumentsOf(definition *state.Definition) []string {
	common := engine.CommonArguments()
	names := slices.Concat(common.Keywords, slices.Collect(maps.Keys(common.NoEffect)), slices.Collect(maps.Keys(definition.NoEffect)))
	for _, argument := range slices.Concat(arguments.Of(definition.New()), arguments.Of(common.Arguments)) {
		names = append(append(names, argument.Name), argument.Aliases...)
	}
	for _, entry := range slices.Concat(definition.Unsupported, common.Unsupported) {
		name, _, _ := strings.Cut(entry, "=")
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

func (s *single) compile(context.Context, *render.Renderer) ([]*sls.Chunk, error) {
	module, function, _ := strings.Cut(s.Function, ".")
	return []*sls.Chunk{{ID: s.Name, Name: s.Name, Module: module, Function: function, Args: s.Rest.Copy()}}, nil
}

type slsID struct {
	ID     string      `arg:"id_,required"`
	Files  shell.Texts `arg:"mods,required"`
	Test   bool        `arg:"test"`
	Pillar *value.Dict `arg:"pillar"`
}

func (s *slsID) isDryRun() bool         { return s.Test }
func (s *slsID) ownPillar() *value.Dict { return s.Pillar }

func (s *slsID) compile(ctx context.Context, renderer *render.Renderer) ([]*sls.Chunk, error) {
	all, err := sls.Compile(ctx, renderer, s.Files)
	if err != nil {
		return nil, err
	}
	chunks, err := engine.WithRequisites(all, s.ID)
	if err != nil || len(chunks) > 0 {
		return chunks, err
	}
	var ids []string
	for _, chunk := range all {
		if !chunk.Sensitive {
			ids = append(ids, chunk.ID)
		}
	}
	return nil, fmt.Errorf("no state in %s has the ID %q%s", strings.Join(s.Files, ", "), s.ID, suggest.DidYouMean(s.ID, ids))
}
