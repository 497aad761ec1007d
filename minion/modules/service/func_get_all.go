package service

import (
	"context"
	"path"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/system/process"
	"kmaster/minion/system/systemd"
)

// These list units. Like Salt, they leave out slices and scopes, and the suffix of a service.
type (
	getAllFunc     struct{}
	getRunningFunc struct{}
	getByStateFunc struct{ state string }
)

var listedTypes = strings.Fields(".service .socket .device .mount .automount .swap .target .path .timer")

func (*getAllFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	units, scripts, err := unitsAndScripts(env.Host.View())
	return shortNames(append(units, scripts...)), err
}

func (*getRunningFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	units, err := unitsIn(ctx, env.Host.View(), "list-units", 3, "running")
	return shortNames(units), err
}

func (f *getByStateFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	view := env.Host.View()
	units, err := unitsIn(ctx, view, "list-unit-files", 1, f.state)
	if err != nil || f.state == "static" {
		return shortNames(units), err
	}
	_, scripts, err := unitsAndScripts(view)
	if err != nil {
		return nil, err
	}
	for _, script := range scripts {
		starts, err := systemd.Unit{Name: script}.ScriptStarts(view)
		if err != nil {
			return nil, err
		}
		if starts == (f.state == "enabled") {
			units = append(units, script)
		}
	}
	return shortNames(units), nil
}

// unitsIn returns the units that have a word in a column of one of systemctl's tables.
func unitsIn(ctx context.Context, view host.View, table string, column int, word string) (units []string, err error) {
	result, err := view.Query(ctx, process.Command{Argv: []string{"systemctl", "--full", "--plain", "--no-legend", table}, Env: []string{"LC_ALL=C"}})
	if err != nil {
		return nil, err
	}
	text, err := result.Whole("systemctl")
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > column && words[column] == word {
			units = append(units, words[0])
		}
	}
	return units, err
}

// unitsAndScripts returns the names of the unit files, and those of the services that have only an init script.
func unitsAndScripts(view host.View) (units, scripts []string, err error) {
	for _, dir := range []string{"/lib/systemd/system", "/usr/lib/systemd/system", "/etc/systemd/system"} {
		names, err := view.ReadDir(dir)
		if err != nil && !host.IsMissing(err) {
			return nil, nil, err
		}
		units = append(units, names...)
	}
	names, err := view.ReadDir("/etc/init.d")
	if err != nil && !host.IsMissing(err) {
		return nil, nil, err
	}
	for _, name := range names {
		if info, err := view.Stat("/etc/init.d/" + name); err == nil && info.Mode&0o111 != 0 && !slices.Contains(units, name+".service") {
			scripts = append(scripts, name+".service")
		}
	}
	return units, scripts, nil
}

func shortNames(units []string) *value.List {
	var names []string
	for _, unit := range units {
		if slices.Contains(listedTypes, path.Ext(unit)) {
			names = append(names, strings.TrimSuffix(unit, ".service"))
		}
	}
	slices.Sort(names)
	return value.Strings(slices.Compact(names))
}
