package pkg

import (
	"context"
	"errors"
	"time"

	"kmaster/minion/host"
	"kmaster/minion/state"
)

// provider is a package manager. Only apply and refresh may write anything.
type provider interface {
	// installed lists the packages on the host.
	installed(ctx context.Context, view host.View) (inventory, error)
	// offers lists what the repositories have under each name. A name they do not know is left out.
	offers(ctx context.Context, view host.View, names []string, fromRepo string) (map[string]offer, error)
	// lists describes the local copy of the repositories' indexes.
	lists(view host.View) (lists, error)
	// inspect reads the name and version from a package file.
	inspect(content host.Content) (name, version string, err error)
	// compare orders two versions.
	compare(a, b string) int
	// simulate returns the version, or "" if removed, of every package that a transaction without files would change.
	simulate(ctx context.Context, view host.View, t transaction) (map[string]string, error)

	refresh(ctx context.Context, s *session) error
	apply(ctx context.Context, s *session, t transaction) error
}

// offer is what can be installed under one name. It is empty for a name that other packages provide or mention.
type offer struct {
	candidate string // the version that the package manager prefers
	versions  []string
}

// lists is the state of the indexes.
type lists struct {
	refreshed  time.Time // zero if there are none
	configured time.Time // when the set of repositories last changed
}

// outdated reports whether the lists do not describe the repositories that are configured now.
func (l lists) outdated() bool { return l.refreshed.IsZero() || l.configured.After(l.refreshed) }

// transaction is one change to the installed packages.
type transaction struct {
	install      []target
	remove       []string
	purge        bool
	hold, unhold []string
	fetching
}

// target is a package to install: a version from the repositories, or a file.
type target struct {
	name, version string // no version for a name that another package provides
	file          *host.Content
}

// fetching is the arguments that a provider needs in order to install.
type fetching struct {
	FromRepo   string `arg:"fromrepo,repo" doc:"The release or repository to prefer."`
	SkipVerify bool   `arg:"skip_verify" doc:"Accept packages with no valid signature."`
	Recommends *bool  `arg:"install_recommends" doc:"Whether to install recommended packages too; by default the package manager decides."`
	Reinstall  bool   `arg:"reinstall" doc:"Install again on every run."`
	NewConfig  bool   `arg:"force_conf_new" doc:"Replace edited configuration files with the package's."`
}

func chooseProvider(env *state.Env, named state.Provider) (provider, error) {
	switch named {
	case "apt", "aptpkg":
	case "":
		if _, err := env.Host.Stat(dpkgStatus); host.IsMissing(err) {
			return nil, errors.New("this node has no package manager that is supported; there is only apt")
		}
	default:
		return nil, state.Invalid("provider", "%s is not supported; there is only apt", named)
	}
	return apt{readOnly: env.DryRun}, nil
}
