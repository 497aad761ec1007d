package lint

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
)

var (
	// fixedGrains are set by the master at enrolment.
	fixedGrains = []string{"id", "roles", "cloud", nodefacts.Grain}
	grainUse    = regexp.MustCompile(`\bgrains(?:\.(?:get|fetch|item|has_value|equals)(?:['"]\s*\])?\s*\(\s*['"](\w+)|\[\s*['"](\w+)|\.(\w+)(?:[^\w('"]|$))`)
)

// checkPillarTop checks how the pillar's top file selects, and the files that it gives to no profile.
func (n *node) checkPillarTop(ctx context.Context) {
	r := n.newRun(n.Tree.Pillar, render.Node{})
	r.renderer = render.NewForPillar(n.Tree.Pillar, n.Grains, n.cache)
	file, err := r.renderer.Files().File(tree.TopName)
	if err != nil {
		return
	}
	r.profile, r.guessed = "", true
	refused := n.checkSecretTargets(ctx)
	const message = "a node reports its own grain %s, so any node can get the pillar that this selects"
	inTags(n.files.files[file.Origin], grainUse, func(pos diag.Pos, grain string) {
		if !slices.Contains(fixedGrains, grain) && !refused[pos] {
			r.report(untrustedGrain.at(pos, message, grain))
		}
	})
	entries, _ := top.PillarEntries(ctx, n.Tree, r.renderer, file, n.cache) // compiling the pillar has reported it
	entries = slices.DeleteFunc(slices.Clone(entries), func(entry top.Entry) bool { return entry.Target == nil })
	for _, entry := range entries {
		holdsSecrets := r.checkPillarFiles(render.WithTrace(ctx, r), entry)
		grains := entry.Target.Grains()
		if at := slices.IndexFunc(grains, func(grain string) bool { return !slices.Contains(fixedGrains, grain) }); at >= 0 && !refused[entry.Pos] {
			f := untrustedGrain.at(entry.Pos, message, grains[at])
			if holdsSecrets {
				f.Severity, f.Message = Error, f.Message+", which holds secrets"
			}
			r.report(f)
		}
	}
	r.checkOverrides(render.WithTrace(ctx, r), entries)
	r.finish()
}

// checkPillarFiles renders the files of an entry that nothing has yet, and reports whether any of them marks a secret.
func (r *run) checkPillarFiles(ctx context.Context, entry top.Entry) (holdsSecrets bool) {
	for _, listed := range entry.Names {
		names, _ := r.renderer.MatchSLS(listed.SLS) // without a listing there are no names
		for _, name := range names {
			file, err := r.renderer.FindSLS(name)
			if err != nil {
				if !entry.IgnoreMissing {
					r.report(classify(diag.At(listed.Pos, "in the pillar, %w", err), renderError))
				}
				continue
			}
			text := r.files.text(file.Origin)
			holdsSecrets = holdsSecrets || strings.Contains(text, "!secret") || secret.Holds(text)
			if r.rendered[file.Origin] {
				continue
			}
			source, err := r.renderer.SLS(ctx, name, file, nil)
			if err == nil {
				_, err = source.Parse(codec.ParseOptions{Secrets: true})
			}
			for _, problem := range diag.From(err) {
				r.report(classify(problem, renderError))
			}
		}
	}
	return holdsSecrets
}

// checkSecretTargets reports where a master would refuse a secret to a node like the profile, and returns the places of the errors.
func (n *node) checkSecretTargets(ctx context.Context) map[diag.Pos]bool {
	refused := map[diag.Pos]bool{}
	risks, _ := pillar.Risks(ctx, n.Tree, n.Grains, n.cache) // compiling the pillar has reported it
	for _, risk := range risks {
		f := untrustedGrain.at(risk.Pos, "a node writes its own %s, and this chooses by it among what holds secrets; the master refuses a secret that is chosen so", risk.By)
		if risk.By == "" {
			f = needsVouching.at(risk.Pos, "this selects secrets by ID, so a node fails until its ID is vouched for")
		} else if risk.Certain {
			f.Severity, refused[risk.Pos] = Error, true
		}
		n.found.add(f, "")
	}
	if len(refused) > 0 || n.pillarBroken {
		return refused
	}
	keys := pillar.Keys{Trust: new(pillar.FullTrust(n.Grains))}
	_, err := keys.Compile(ctx, n.Tree, n.Grains, n.Set, n.cache)
	for _, problem := range diag.From(err) {
		if problem.Class.Kind == diag.UntrustedSecret {
			f := untrustedGrain.at(problem.Pos, "the master would refuse the secret %s, which a node's own grain selects", problem.Class.Subject)
			f.Severity = Error
			n.found.add(f, n.Name)
		}
	}
	return refused
}
