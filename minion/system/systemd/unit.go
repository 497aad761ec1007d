package systemd

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"kmaster/minion/host"
)

// The folders that hold an administrator's units, links and masks.
const (
	ConfigDir  = "/etc/systemd/system"
	RuntimeDir = "/run/systemd/system"
)

// searchPath is where systemd looks for units, in order.
var searchPath = []string{
	ConfigDir + ".control", RuntimeDir + ".control", "/run/systemd/transient", "/run/systemd/generator.early",
	ConfigDir, ConfigDir + ".attached", RuntimeDir, RuntimeDir + ".attached", "/run/systemd/generator",
	"/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system", "/run/systemd/generator.late",
}

// Unit is what the files say of a unit. They are read through a view, so that a dry run sees those still to be
// written, and an apply those that systemd has not loaded.
type Unit struct {
	Name   string   // after following an alias
	File   string   // empty if there is none
	Masks  []string // the links and empty files that hide File
	Script bool     // File is a SysV init script

	dropIns  []string
	settings map[string][]string // the words of each Section.Key
}

// ReadUnit finds a unit's files. A unit with none is not an error.
func ReadUnit(view host.View, name string) (Unit, error) {
	unit, err := locate(view, name)
	template, instance := splitInstance(name)
	if base := path.Base(unit.File); base != template && len(unit.Masks) == 0 && slices.Contains(searchPath, path.Dir(unit.File)) {
		unit, err = locate(view, withInstance(base, instance)) // the name was an alias
	}
	if err != nil {
		return unit, err
	}
	script := unit.scriptPath()
	if unit.File == "" || path.Dir(unit.File) == "/run/systemd/generator.late" {
		if info, err := view.Stat(script); err == nil && info.IsFile() && info.Mode&0o100 != 0 {
			unit.File, unit.Script = script, true
		}
	}
	return unit, unit.readSettings(view)
}

func locate(view host.View, name string) (Unit, error) {
	unit := Unit{Name: name, settings: map[string][]string{}}
	template, _ := splitInstance(name)
	err := unit.find(view, name)
	if err == nil && template != name {
		err = unit.find(view, template)
	}
	return unit, err
}

func (u *Unit) find(view host.View, name string) error {
	for _, dir := range searchPath {
		if u.File != "" {
			break
		}
		at := path.Join(dir, name)
		target, err := view.Resolve(at)
		var info host.Info
		if err == nil && target != "/dev/null" {
			info, err = view.Stat(target)
		}
		switch {
		case host.IsMissing(err):
		case err != nil:
			return err
		case info.Size == 0:
			u.Masks = append(u.Masks, at)
		default:
			u.File = target
		}
	}
	return nil
}

func (u *Unit) readSettings(view host.View) error {
	byName := map[string]string{}
	for _, dir := range searchPath {
		for _, folder := range dropInFolders(u.Name) {
			names, err := view.ReadDir(path.Join(dir, folder))
			if err != nil && !host.IsMissing(err) {
				return err
			}
			for _, name := range names {
				if byName[name] == "" && path.Ext(name) == ".conf" && name[0] != '.' {
					byName[name] = path.Join(dir, folder, name)
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		u.dropIns = append(u.dropIns, byName[name])
	}
	if u.File == "" || u.Script {
		return nil
	}
	for _, file := range slices.Concat([]string{u.File}, u.dropIns) {
		if info, err := view.Stat(file); err != nil || !info.IsFile() {
			continue // a drop-in can be masked too
		}
		text, err := view.ReadFile(file)
		if err != nil {
			return err
		}
		u.parse(text)
	}
	return nil
}

func (u *Unit) parse(text string) {
	section := ""
	for line := range strings.Lines(strings.NewReplacer("\ufeff", "", "\\\r\n", " ", "\\\n", " ").Replace(text)) {
		line = strings.TrimSpace(line)
		key, words, isSetting := strings.Cut(line, "=")
		key = section + "." + strings.TrimSpace(key)
		switch {
		case strings.HasPrefix(line, "["):
			section = strings.Trim(line, "[]")
		case isSetting && words == "":
			delete(u.settings, key)
		case isSetting:
			u.settings[key] = append(u.settings[key], strings.Fields(words)...)
		}
	}
}

// CanReload reports whether the unit may have a way to reload. Only a service's files rule it out.
func (u Unit) CanReload() bool {
	return u.File == "" || u.Script || path.Ext(u.Name) != ".service" ||
		len(u.settings["Service.ExecReload"]) > 0 || slices.Contains(u.settings["Service.Type"], "notify-reload")
}

// differsFrom reports whether systemd has loaded other files than these. Its own NeedDaemonReload
// misses a new drop-in folder, and a new file that overrides the one it knows.
func (u Unit) differsFrom(view host.View, loaded Status) bool {
	resolve := func(names ...string) []string {
		resolved := make([]string, len(names))
		for i, name := range names {
			resolved[i], _ = view.Resolve(name) // a path that does not resolve differs, and reloading is harmless
		}
		return resolved
	}
	known := resolve(append([]string{loaded.fragment, loaded.source}, loaded.dropIns...)...)
	return slices.ContainsFunc(resolve(append([]string{u.File}, u.dropIns...)...), func(name string) bool {
		return name != "" && !slices.Contains(known, name)
	})
}

// backdatedSince reports whether one of the unit's files was put in place after a moment, with an earlier modification
// time, as by tar or mv. NeedDaemonReload looks only for a later one.
func (u Unit) backdatedSince(view host.View, moment time.Time) bool {
	return slices.ContainsFunc(append([]string{u.File}, u.dropIns...), func(name string) bool {
		info, err := view.Stat(name)
		return err == nil && info.Changed.After(moment) && info.Modified.Before(info.Changed)
	})
}
