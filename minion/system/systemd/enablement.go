package systemd

import (
	"path"
	"slices"
	"strings"

	"kmaster/minion/host"
)

// Enablement is whether a unit starts at boot.
type Enablement int

// The kinds of enablement.
const (
	Disabled Enablement = iota
	Enabled
	EnabledUntilReboot
	// Static is a unit with nothing to enable. It includes those that systemctl calls indirect, generated and transient.
	Static
)

// Enablement reads the links that enable the unit.
func (u Unit) Enablement(view host.View) (Enablement, error) {
	if u.Script {
		return u.scriptEnablement(view)
	}
	name := withInstance(u.Name, strings.Join(u.settings["Install.DefaultInstance"], ""))
	for _, level := range []struct {
		dir  string
		kind Enablement
	}{{ConfigDir, Enabled}, {RuntimeDir, EnabledUntilReboot}} {
		linked, err := linkedUnits(view, level.dir)
		if err != nil || linked[name] {
			return level.kind, err
		}
		for _, alias := range u.settings["Install.Alias"] {
			if target, err := view.Resolve(path.Join(level.dir, alias)); err == nil && target == u.File && len(u.wantedBy()) == 0 {
				return level.kind, nil
			}
		}
	}
	generated := strings.HasPrefix(u.File, "/run/systemd/generator") || strings.HasPrefix(u.File, "/run/systemd/transient")
	if generated || len(u.wantedBy())+len(u.settings["Install.Alias"]) == 0 {
		return Static, nil
	}
	return Disabled, nil
}

func (u Unit) wantedBy() []string {
	return slices.Concat(u.settings["Install.WantedBy"], u.settings["Install.RequiredBy"], u.settings["Install.UpheldBy"])
}

func (u Unit) scriptEnablement(view host.View) (Enablement, error) {
	for _, level := range "S2345" {
		names, err := view.ReadDir("/etc/rc" + string(level) + ".d")
		if err != nil && !host.IsMissing(err) {
			return Disabled, err
		}
		if slices.ContainsFunc(names, func(name string) bool {
			return len(name) > 3 && name[0] == 'S' && name[3:] == path.Base(u.scriptPath())
		}) {
			return Enabled, nil
		}
	}
	return Disabled, nil
}

// linkedUnits returns the units that the links below dir pull in.
func linkedUnits(view host.View, dir string) (map[string]bool, error) {
	folders, err := view.ReadDir(dir)
	if err != nil && !host.IsMissing(err) {
		return nil, err
	}
	linked := map[string]bool{}
	for _, folder := range folders {
		if !slices.Contains([]string{".wants", ".requires", ".upholds"}, path.Ext(folder)) {
			continue
		}
		names, err := view.ReadDir(path.Join(dir, folder))
		if err != nil && !host.IsMissing(err) {
			return nil, err
		}
		for _, name := range names {
			linked[name] = true
		}
	}
	return linked, nil
}
