package sysctl

import (
	"maps"
	"path"
	"slices"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/state"
)

// folders hold the files that a boot reads. Of two with one name, only that in the earlier folder counts.
var folders = []string{"/etc/sysctl.d", "/run/sysctl.d", "/usr/local/lib/sysctl.d", "/usr/lib/sysctl.d", "/lib/sysctl.d"}

// readAfter returns the files that are read after config, in order and without links.
func readAfter(view host.View, config string) []string {
	byName := map[string]string{}
	for _, folder := range slices.Backward(folders) {
		names, _ := view.ReadDir(folder) // few systems have them all
		if path.Dir(config) == folder {
			names = append(names, path.Base(config))
		}
		for _, name := range names {
			if path.Ext(name) == ".conf" {
				byName[name] = path.Join(folder, name)
			}
		}
	}
	resolve := func(name string) string {
		if resolved, err := view.Resolve(name); err == nil {
			return resolved
		}
		return name
	}
	var order []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		order = append(order, resolve(byName[name]))
	}
	if last := resolve("/etc/sysctl.conf"); !slices.Contains(order, last) {
		order = append(order, last)
	}
	own := resolve(config)
	for i, file := range slices.Backward(order) {
		if file == own {
			return order[i+1:]
		}
	}
	return nil
}

// checkBoot fails if a later file has the last word on the parameter, and gives another value.
func (p *present) checkBoot(view host.View, name, config string) error {
	for _, file := range slices.Backward(readAfter(view, config)) {
		if info, err := view.Stat(file); err != nil || !info.IsFile() { // a link to /dev/null masks a file
			continue
		}
		text, err := view.ReadFile(file)
		if err != nil {
			return err
		}
		for number, line := range slices.Backward(edit.Parse(text).Lines) {
			other, sets := valueIn(line.Text, name)
			if !sets {
				continue
			}
			if same(Path(name), other, p.Value) || same(Path(name), p.Value, other) {
				return nil
			}
			return state.Missing("%s:%d is read after %s, and gives %s another value; remove that line, or name a file in config that is read no earlier",
				file, number+1, config, name)
		}
	}
	return nil
}

// valueIn returns the value that a line gives the parameter.
func valueIn(line, name string) (setting, bool) {
	key, text, isSetting := strings.Cut(line, "=")
	return normalize(text), isSetting && Path(strings.TrimPrefix(strings.TrimSpace(key), "-")) == Path(name)
}
