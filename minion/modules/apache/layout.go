package apache

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

const (
	configFolder = "/etc/apache2"
	recordFolder = "/var/lib/apache2"
)

// kind is modules, sites or configuration files.
type kind struct{ name, noun, folder, suffix string }

var (
	module = kind{"module", "module", "mods", ".load"}
	site   = kind{"site", "site", "sites", ".conf"}
	conf   = kind{"conf", "configuration file", "conf", ".conf"}
)

func (k kind) enabledFolder() string      { return configFolder + "/" + k.folder + "-enabled" }
func (k kind) enabled(file string) string { return k.enabledFolder() + "/" + file }
func (k kind) available(file string) string {
	return configFolder + "/" + k.folder + "-available/" + file
}

func exists(view host.View, name string) bool {
	_, err := view.Stat(name)
	return err == nil
}

// item returns the name that a state or a call means, without its suffix.
func (k kind) item(view host.View, name string) (string, error) {
	name, cut := strings.CutSuffix(name, k.suffix)
	if !cut {
		name = strings.TrimSuffix(name, ".conf")
	}
	if name == "" || name[0] == '.' || strings.ContainsAny(name, "/*?[\x00\n") {
		return "", arguments.Invalid("name", "want the name of one %s, with no folder or wildcard", k.noun)
	}
	if k == site && name == "default" && !exists(view, k.available("default.conf")) {
		return "000-default", nil
	}
	return name, nil
}

// find is item for a state, which needs Apache.
func (k kind) find(env *state.Env, name string) (string, error) {
	name, err := k.item(env.Host.View, name)
	switch {
	case err != nil || exists(env.Host.View, k.enabledFolder()):
		return name, err
	case env.Host.Staged():
		return "", host.ErrStaged
	}
	return "", state.Missing("there is no %s; this needs Apache as Debian and Ubuntu install it", k.enabledFolder())
}

// related returns the modules in a line such as "# Depends: mime" at the top of a file.
func related(view host.View, file, relation string) ([]string, error) {
	text, err := view.ReadFile(file)
	for line := range strings.Lines(text) {
		if names, found := strings.CutPrefix(line, "# "+relation+":"); found {
			return strings.Fields(names), nil
		} else if !blankOrComment.MatchString(line) {
			break
		}
	}
	return nil, err
}

var blankOrComment = regexp.MustCompile(`^\s*(#|$)`)

// record notes the administrator's choice, which keeps an upgrade of a package from reversing it.
func (k kind) record(env *state.Env, name, choice string) error {
	wanted := path.Join(recordFolder, k.name, choice+"_by_admin", name)
	for _, folder := range []string{"enabled_by_admin", "enabled_by_maint", "disabled_by_admin", "disabled_by_maint"} {
		if other := path.Join(recordFolder, k.name, folder, name); other != wanted && exists(env.Host.View, other) {
			if err := env.Host.Propose(host.Remove{Path: other}); err != nil {
				return err
			}
		}
	}
	_, err := files.Put(env, files.Spec{Path: wanted, MakeDirs: true, HideDiff: true}, host.Text(""))
	return err
}

// isLink fails for a file or a folder, which Apache would read and which holds somebody's work.
func isLink(view host.View, name string) (bool, error) {
	info, err := view.Lstat(name)
	switch {
	case host.IsMissing(err):
		return false, nil
	case err == nil && !info.IsLink():
		return false, fmt.Errorf("%s is not a symbolic link, so it is left as it is", name)
	}
	return err == nil, err
}
