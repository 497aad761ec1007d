package pillar

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

var slsName = regexp.MustCompile(`[\w.*-]+`)

// Risk is a place where a grain or the ID decides whether a node gets a secret.
type Risk struct {
	diag.Pos
	// By is what decides, such as "grain os". It is empty for the ID.
	By string
	// Certain is false if the choice is among values, which the template may never print.
	Certain bool
}

// Risks lists where a node with the roles and the provider of these grains may be refused a secret.
func Risks(ctx context.Context, t *tree.Tree, grains *value.Dict, cache *render.Cache) (risks []Risk, err error) {
	defer value.CatchLimit(&err)
	if t.Pillar == nil || t.PillarData != nil {
		return nil, nil
	}
	r := secretCheck{Trust: FullTrust(grains), tree: t, grains: grains, cache: cache}
	s := r.renderPartially(ctx, r.trusted(false), true)
	hasSecret := map[string]bool{}
	leadsToSecret := func(pattern string) bool {
		if _, known := hasSecret[pattern]; !known {
			hasSecret[pattern] = r.addsSecret(ctx, s, pattern)
		}
		return hasSecret[pattern]
	}
	for _, d := range s.choices {
		risk := Risk{Pos: d.Pos}
		if d.grain != target.FactID {
			risk.By = describeGrain(d.grain)
		}
		printed := slices.DeleteFunc(slices.Clone(d.texts), func(text string) bool { return !strings.Contains(text, ": ") && !strings.Contains(text, "- ") })
		risk.Certain = s.hasRefusedSecret(choice{texts: printed}) || slices.ContainsFunc(s.filesOf(d), leadsToSecret)
		if !slices.Contains(risks, risk) && (risk.Certain || s.hasRefusedSecret(d)) {
			risks = append(risks, risk)
		}
	}
	return risks, ctx.Err()
}

// addsSecret reports whether the files of a pattern, or those that they include, have a secret that is not allowed.
func (r secretCheck) addsSecret(ctx context.Context, given *partialRender, pattern string) bool {
	s, ctx := r.newPartialRender(ctx, r.trusted(true), true)
	s.gather(ctx, request{pattern: jinja.Placeholder.ReplaceAllLiteralString(pattern, "*")})
	return !given.covers(s.allowedSecrets) || slices.ContainsFunc(s.choices, given.hasRefusedSecret)
}

func (a *allowedSecrets) covers(other *allowedSecrets) bool {
	for _, sets := range [][2]map[string]bool{{a.ciphertexts, other.ciphertexts}, {a.marked, other.marked}} {
		for text := range sets[1] {
			if !sets[0][text] {
				return false
			}
		}
	}
	return true
}

// hasRefusedSecret reports whether a choice is about a text with a secret that is not allowed.
func (s *partialRender) hasRefusedSecret(d choice) bool {
	return slices.ContainsFunc(d.texts, func(text string) bool {
		found := newAllowedSecrets()
		for _, part := range parseBlocks(nil, slices.Collect(strings.Lines(text)), 0) {
			for _, secret := range secretsOf(nil, nil, part.Value) {
				found.add(secret)
			}
		}
		return !s.covers(found)
	})
}

// filesOf returns the SLS names that a choice is about. Where it is about text, those are the items of its lists.
func (s *partialRender) filesOf(d choice) []string {
	names := slices.Clone(d.files)
	if !s.lists[d.File] {
		return names
	}
	for _, text := range d.texts {
		for line := range strings.Lines(text) {
			if at := strings.IndexAny(line, "-["); at >= 0 {
				names = append(names, slsName.FindAllString(line[at+1:], -1)...)
			}
		}
	}
	return names
}
