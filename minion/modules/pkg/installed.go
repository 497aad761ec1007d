package pkg

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

type installed struct {
	selection
	fetching
	Sources        value.Value   `arg:"sources" doc:"A list of name: URL or path, to install package files."`
	Refresh        *bool         `arg:"refresh" doc:"Whether to refresh the package lists before installing; by default once in a run."`
	CacheValidTime time.Duration `arg:"cache_valid_time" doc:"Seconds for which the package lists need no refresh."`
	AllowUpdates   bool          `arg:"allow_updates" doc:"Accept a version newer than the one given."`
	Hold           *bool         `arg:"hold" doc:"Whether to hold the packages at their version; by default that is left alone."`
	UpdateHolds    bool          `arg:"update_holds" doc:"Change the version of a package even if it is held."`

	fetched []want // the package files, which the second look need not download again
}

// Kind implements state.Classified.
func (i *installed) Kind() state.Kind {
	if i.Reinstall {
		return state.Acts
	}
	return i.selection.Kind()
}

type latest struct{ installed }

func (l *latest) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return l.plan(ctx, env, true)
}

func (i *installed) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return i.plan(ctx, env, false)
}

func (i *installed) plan(ctx context.Context, env *state.Env, newest bool) (state.Plan, error) {
	if env.Rechecking { // these two ask for work on every run, and it has just been done
		done := *i
		done.Refresh, done.Reinstall = new(false), false
		i = &done
	}
	in, err := i.installation(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	for at := range in.wants {
		version := &in.wants[at].version
		if newest && len(version.conditions) > 0 {
			return state.Plan{}, fmt.Errorf("pkg.latest takes no version for %s; use pkg.installed", in.wants[at].name)
		}
		version.latest = version.latest || newest
	}
	return in.plan(ctx)
}

// installation checks the arguments, and reads which packages they ask for.
func (i *installed) installation(ctx context.Context, env *state.Env) (*installation, error) {
	p, err := i.planner(ctx, env)
	if err != nil {
		return nil, err
	}
	if p.manager == DNF && i.Hold != nil && *i.Hold {
		return nil, &arguments.Error{Name: "hold", Err: errNoHolds}
	}
	if err := i.checkFor(p); err != nil {
		return nil, err
	}
	in := &installation{installed: i, planner: p}
	switch {
	case i.Sources == nil:
		in.wants, err = i.wants(p, validName)
	case env.Rechecking:
		in.wants = i.fetched
	default:
		in.wants, err = i.files(ctx, p)
		i.fetched = in.wants
	}
	return in, err
}

// checkFor is check for a state. Formulas give dnf's options on every system, so with apt those are only a warning.
func (f *fetching) checkFor(p *planner) error {
	if p.manager != DNF && f.hasDNFOptions() {
		p.env.Warn("enablerepo, disablerepo, disableexcludes and setopt are for dnf, and have no effect with apt")
		f.EnableRepo, f.DisableRepo, f.DisableExcludes, f.SetOpt = nil, nil, "", nil
	}
	return f.check(p.manager)
}

func (f *fetching) hasDNFOptions() bool {
	return strings.Join(slices.Concat(f.EnableRepo, f.DisableRepo, f.SetOpt), "")+f.DisableExcludes != ""
}

// check refuses what the package manager cannot take.
func (f fetching) check(m Manager) error {
	if f.FromRepo != "" && !validRepo.MatchString(f.FromRepo) {
		return arguments.Invalid("fromrepo", "%q is not the name of a release", f.FromRepo)
	}
	if m != DNF && f.hasDNFOptions() {
		return errors.New("enablerepo, disablerepo, disableexcludes and setopt are for dnf; with apt, use fromrepo")
	}
	return nil
}

var validRepo = regexp.MustCompile(`^\w[\w./=,+ -]*$`)

// files returns a want for each package file, for the version that it holds.
func (i *installed) files(ctx context.Context, p *planner) ([]want, error) {
	entries, err := pairs(i.Sources)
	if err != nil || i.Pkgs != nil {
		return nil, arguments.Invalid("sources", "want a list of name: URL, and no pkgs")
	}
	var wants []want
	for _, entry := range entries {
		// Salt has no checksum for these.
		found, err := source.Spec{Source: entry[1], SkipVerify: true}.Find(ctx, p.env)
		if err == nil {
			found, err = found.Fetched(p.env)
		}
		if err != nil {
			return nil, err
		}
		name, version, err := p.provider.inspect(found.Content)
		name = p.inventory.key(name)
		if err != nil {
			return nil, arguments.Invalid("sources", "%s is not a package: %w", source.WithoutCredentials(entry[1]), err)
		} else if name != p.inventory.key(entry[0]) || !validName.MatchString(name) {
			return nil, arguments.Invalid("sources", "%s holds the package %q, not %s", source.WithoutCredentials(entry[1]), name, entry[0])
		}
		exact, err := parseConstraint(version, new(false), p.provider.compare)
		if err != nil {
			return nil, err
		}
		wants = append(wants, want{name, exact, &found.Content})
	}
	return wants, nil
}

// accepts reports whether an installed version will do.
func (i *installed) accepts(w want, version string) bool {
	if i.AllowUpdates {
		return w.version.orNewer().allows(version)
	}
	return w.version.allows(version)
}
