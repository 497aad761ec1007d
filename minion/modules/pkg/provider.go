package pkg

import (
	"context"
	"errors"
	"path"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// provider is a package manager. Only apply and refresh may write anything.
type provider interface {
	// installed lists the packages on the host.
	installed(ctx context.Context, view host.View) (inventory, error)
	// offers lists what the repositories have under each name. A name they do not know is left out.
	offers(ctx context.Context, view host.View, names []string, f fetching) (map[string]offer, error)
	// lists describes the local copy of the repositories' indexes.
	lists(view host.View) (lists, error)
	// current says why a refresh would fail or change the lists, as far as can be told without one.
	current(ctx context.Context, view host.View) error
	// inspect reads the name and version from a package file.
	inspect(content host.Content) (name, version string, err error)
	// compare orders two versions.
	compare(a, b string) int
	// simulate returns the version, or "" if removed, of every package that a transaction without files would change.
	simulate(ctx context.Context, view host.View, t transaction) (map[string]string, error)
	// details describes the installed packages that match any of the globs, by name, in Salt's words.
	details(ctx context.Context, view host.View, globs []string) (map[string]*value.Dict, error)
	// withFreshLists returns a provider for queries, whose lists it has fetched into a temporary folder. done removes that.
	withFreshLists(ctx context.Context, view host.View, f fetching) (fresh provider, done func(), err error)

	refresh(ctx context.Context, s *session, f fetching) (unreached, error)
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

// lastChange returns the latest time of a file, or of a folder and its entries; the zero time if there is neither.
func lastChange(view host.View, at string) (latest time.Time) {
	names, _ := view.ReadDir(at)
	for _, name := range append(names, ".") {
		if info, err := view.Stat(path.Join(at, name)); err == nil && info.Modified.After(latest) {
			latest = info.Modified
		}
	}
	return latest
}

// transaction is one change to the installed packages.
type transaction struct {
	install      []target
	remove       []string
	purge        bool
	hold, unhold []string
	upgrade      scope
	advisories   []string // with dnf, all that an upgrade is for
	fetching
}

// scope says how far an upgrade of all packages goes. The values are apt-get's verbs, which dnf does not tell apart.
type scope string

const (
	installedOnly    scope = "upgrade"
	withDependencies scope = "dist-upgrade" // which may add and remove packages
)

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
	ForceYes   bool   `arg:"force_yes" doc:"With apt, accept unsigned packages, downgrades, changes to held packages and the removal of essential ones."`
	NewConfig  bool   `arg:"force_conf_new" doc:"Replace edited configuration files with the package's."`

	EnableRepo      []string `arg:"enablerepo" doc:"For dnf, disabled repositories to use too, unless fromrepo is given."`
	DisableRepo     []string `arg:"disablerepo" doc:"For dnf, repositories to leave out, unless fromrepo is given."`
	DisableExcludes string   `arg:"disableexcludes" doc:"For dnf, whose excludes to lift: all, main or a repository."`
	SetOpt          []string `arg:"setopt" doc:"For dnf, settings as name=value."`
}

// Manager names a package manager.
type Manager string

// The package managers.
const (
	Apt Manager = "apt"
	DNF Manager = "dnf"
)

// ChooseManager returns the package manager that a state names, or else the node's own.
func ChooseManager(view host.View, grains *value.Dict, named state.Provider) (Manager, error) {
	switch family := grains.Get("os_family"); {
	case named == "apt", named == "aptpkg", named == "" && family == "Debian":
		return Apt, nil
	case named == "dnf", named == "yum", named == "yumpkg", named == "" && family == "RedHat":
		return DNF, nil
	case named != "":
		return "", arguments.Unsupported("provider", "%s is not supported; there are only apt and dnf", named)
	}
	if _, err := view.Stat(dpkgStatus); host.IsMissing(err) {
		return "", errors.New("this node has no package manager that is supported; there are only apt and dnf")
	}
	return Apt, nil
}

func (m Manager) provider(readOnly bool) provider {
	if m == DNF {
		return dnf{readOnly: readOnly}
	}
	return apt{readOnly: readOnly}
}
