package pillar

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// partialRender renders a pillar with only the grains that the master has fixed, to see which secrets are allowed. Nothing
// that the node has reported takes part, so it cannot affect the result, not even with a grain that holds YAML.
// Whatever fails here allows no secret.
type partialRender struct {
	*allowedSecrets
	r        *render.Renderer
	unknowns *jinja.Unknowns
	rendered map[string]bool
	files    int

	keepsChoices bool // to explain a refusal
	choices      []choice
	lists        map[string]bool // the origins of the files that can name others
}

// maxPartialFiles bounds the files of one partial render.
const maxPartialFiles = 100_000

func (r secretCheck) renderPartially(ctx context.Context, known *value.Dict, keepsChoices bool) *partialRender {
	s, ctx := r.newPartialRender(ctx, known, keepsChoices)
	s.top(ctx, r.tree, r.cache)
	s.fileTree(ctx, r.tree, r.cache)
	return s
}

func (r secretCheck) newPartialRender(ctx context.Context, known *value.Dict, keepsChoices bool) (*partialRender, context.Context) {
	s := &partialRender{allowedSecrets: newAllowedSecrets(), unknowns: &jinja.Unknowns{JoinTexts: joinTexts}, rendered: map[string]bool{}, lists: map[string]bool{}, keepsChoices: keepsChoices}
	if keepsChoices {
		s.unknowns.OnChoice = func(pos diag.Pos, grain string, among []value.Value) {
			s.noteChoice(choice{Pos: pos, grain: grain, texts: textsIn(among), statement: among == nil})
		}
	}
	if !known.Has("id") {
		known.Set("id", s.unknowns.New(target.FactID))
	}
	addresses := addressesIn(known)
	for i := range addresses {
		if addresses[i] == nil {
			addresses[i] = s.unknowns.New(nodefacts.Grain + ":addresses")
		}
	}
	s.r = render.NewForPillar(r.tree.Pillar, known, r.cache)
	return s, s.r.Partial(ctx, s.unknowns, "roles", "cloud")
}

func (s *partialRender) noteChoice(d choice) {
	if s.keepsChoices && len(s.choices) < maxChoices {
		s.choices = append(s.choices, d)
	}
}

func (s *partialRender) top(ctx context.Context, t *tree.Tree, cache *render.Cache) {
	file, err := s.r.Files().File(tree.TopName)
	if err != nil {
		return
	}
	s.lists[file.Origin] = true
	entries, _ := top.PillarEntries(ctx, t, s.r, file, cache) // the entries without a fault still count
	listed := map[string]bool{}
	for _, entry := range entries {
		if entry.Target == nil {
			continue
		}
		matches, grain, _ := s.r.Decide(entry.Target, s.unknowns)
		for _, name := range entry.Names {
			if grain != "" {
				s.noteChoice(choice{Pos: entry.Pos, grain: grain, files: []string{name.SLS}})
			} else if matches && !listed[name.SLS] {
				listed[name.SLS] = true
				s.gather(ctx, request{pattern: name.SLS, pos: name.Pos})
			}
		}
	}
}

func (s *partialRender) gather(ctx context.Context, req request) {
	if grain := s.unknowns.Of(req.pattern); grain != "" {
		s.noteChoice(choice{Pos: req.pos, grain: grain, files: []string{req.pattern}})
		return
	}
	names, _ := s.r.MatchSLS(req.pattern)
	for _, name := range names {
		s.files++
		if s.files > maxPartialFiles || ctx.Err() != nil {
			return
		}
		if !s.rendered[name] || req.depth == 0 {
			s.rendered[name] = true
			s.file(ctx, name, req)
		}
	}
}

func (s *partialRender) file(ctx context.Context, name string, req request) {
	file, err := s.r.FindSLS(name)
	if err != nil {
		return
	}
	source, err := s.r.SLS(ctx, name, file, req.defaults)
	if err != nil {
		return
	}
	if s.keepsChoices {
		text, _ := file.Text() // it has just been read
		s.lists[file.Origin] = strings.Contains(text, "include:")
	}
	for _, part := range parseParts(source) {
		for _, found := range secretsOf(nil, nil, part.Value) {
			s.add(found)
		}
		if at := slices.IndexFunc(part.Children, isInclude); at >= 0 && part.outermost {
			for _, include := range new(compiler).includes(source, file, part.Children[at], req) {
				s.gather(ctx, include)
			}
		}
	}
}
