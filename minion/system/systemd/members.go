package systemd

import (
	"path"
	"slices"
	"strings"

	"kmaster/minion/host"
)

// Members returns the units that enabling u stands for, if it has nothing of its own to enable: those that it names
// with Also=, and theirs. Like systemctl, it passes over those that are missing or masked.
func (u Unit) Members(view host.View) ([]Unit, error) {
	var members []Unit
	queue, seen := []Unit{u}, map[string]bool{u.Name: true}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, name := range queue[0].also() {
			if seen[name] || !validName.MatchString(name) {
				continue
			}
			seen[name] = true
			other, err := ReadUnit(view, name)
			if err != nil {
				return nil, err
			} else if other.File == "" || other.Script || len(other.Masks) > 0 {
				continue
			}
			queue = append(queue, other)
			if now, err := other.Enablement(view); err != nil {
				return nil, err
			} else if now != Static {
				members = append(members, other)
			}
		}
	}
	return members, nil
}

func (u Unit) also() []string {
	_, instance := splitInstance(u.Name)
	stem := strings.TrimSuffix(u.Name, path.Ext(u.Name))
	prefix, _, _ := strings.Cut(stem, "@")
	specifiers := strings.NewReplacer("%i", instance, "%n", u.Name, "%N", stem, "%p", prefix)
	names := slices.Clone(u.settings["Install.Also"])
	for i, name := range names {
		names[i] = specifiers.Replace(name)
	}
	return names
}

// hasScript reports whether the unit has an init script beside its file, whose links systemctl keeps in step.
func (u Unit) hasScript(view host.View) bool {
	exists := func(name string) bool {
		info, err := view.Stat(name)
		return err == nil && info.IsFile()
	}
	return u.File != "" && !u.Script && len(u.Masks) == 0 && path.Ext(u.Name) == ".service" && exists(u.scriptPath()) &&
		(exists("/usr/lib/systemd/systemd-sysv-install") || exists("/lib/systemd/systemd-sysv-install"))
}

func (u Unit) scriptPath() string { return "/etc/init.d/" + strings.TrimSuffix(u.Name, ".service") }

// ScriptStarts reports whether the unit has an init script too, which is still linked to start. systemd does not heed
// those links, but a package's scripts do, and start the unit at an upgrade.
func (u Unit) ScriptStarts(view host.View) (bool, error) {
	if !u.hasScript(view) {
		return false, nil
	}
	now, err := u.scriptEnablement(view)
	return now == Enabled, err
}
