package mount

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// entry is the fields of a line of fstab, without their escapes.
type entry [6]string

const (
	device = iota
	point
	fsType
	options
)

var (
	fieldNames = []string{"device", "name", "fstype", "opts", "dump", "pass_num"}
	// sharedDevices are the types in which one device may well be mounted at several points.
	sharedDevices = []string{
		"none", "tmpfs", "sysfs", "proc", "fusectl", "debugfs", "securityfs", "devtmpfs", "cgroup", "nfs", "nfs4", "glusterfs", "btrfs",
	}
	escape   = strings.NewReplacer(" ", `\040`, "\t", `\011`, `\`, `\134`).Replace
	unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`, `\ `, " ").Replace
)

func parseEntry(line string) (entry, bool) {
	fields := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' }) // to mount, no other space parts fields
	if len(fields) < 3 || fields[0][0] == '#' {
		return entry{}, false
	}
	e := entry{options: "defaults", 4: "0", 5: "0"}
	for i, field := range fields[:min(len(fields), len(e))] {
		if field[0] == '#' {
			break
		}
		e[i] = unescape(field)
	}
	e[point] = path.Clean(e[point])
	return e, true
}

func (e entry) String() string {
	return fmt.Sprintf("%s\t\t%s\t%s\t%s\t%s %s", escape(e[device]), escape(e[point]), e[fsType], escape(e[options]), e[4], e[5])
}

// tidy checks an entry that was made from the named arguments.
func (e *entry) tidy(deviceArgument, typeArgument, optionsArgument string) error {
	if err := edit.OneLine(optionsArgument, e[options]); err != nil {
		return err
	}
	parts := e.optionList()
	for i := range parts {
		parts[i] = unescape(strings.TrimSpace(parts[i]))
	}
	e[device], e[options] = unescape(strings.TrimSpace(e[device])), cmp.Or(strings.Join(parts, ","), "defaults")
	if strings.HasPrefix(e[device], "#") {
		return arguments.Invalid(deviceArgument, "a device must not start with #")
	}
	return cmp.Or(edit.Operand(deviceArgument, e[device]), edit.Word(typeArgument, e[fsType]), edit.Operand(optionsArgument, e[options]))
}

func (e entry) optionList() []string {
	return strings.FieldsFunc(e[options], func(r rune) bool { return r == ',' })
}

func (e entry) isBind() bool {
	return slices.Contains(e.optionList(), "bind") || slices.Contains(e.optionList(), "rbind")
}

// agrees compares the named fields. The order of options does not count.
func (e entry) agrees(other entry, names []string) bool {
	for _, each := range []*entry{&e, &other} {
		each[options] = strings.Join(slices.Sorted(slices.Values(each.optionList())), ",")
	}
	return !slices.ContainsFunc(names, func(name string) bool {
		i := slices.Index(fieldNames, name)
		return e[i] != other[i]
	})
}

func isAuto(matchOn []string) bool {
	return len(matchOn) == 0 || slices.Equal(matchOn, []string{"auto"})
}

// identity returns the names of the fields that match_on stands for.
func (e entry) identity(matchOn []string) ([]string, error) {
	switch {
	case isAuto(matchOn):
		isLabel := !strings.ContainsAny(e[device], "/=:") // as of overlay or ramfs
		if slices.Contains(sharedDevices, e[fsType]) || e.isBind() || isLabel {
			return []string{"name"}, nil
		}
		return []string{"device"}, nil
	case slices.ContainsFunc(matchOn, func(name string) bool { return !slices.Contains(fieldNames, name) }):
		return nil, arguments.Invalid("match_on", "want auto, or some of %s", strings.Join(fieldNames, ", "))
	}
	return matchOn, nil
}

// table is the argument that names fstab. Its lines may hold passwords, so changes to it show no diff.
type table struct {
	Config string `arg:"config" doc:"The table of file systems to mount at boot."`
}

// find returns the line that a wanted one would replace, or nil.
func (t table) find(env *state.Env, want entry, matchOn []string) (*entry, error) {
	identity, err := want.identity(matchOn)
	if _, relative := files.Absolute("config", t.Config); err != nil || relative != nil {
		return nil, cmp.Or(err, relative)
	}
	text, err := env.Host.ReadFile(t.Config)
	if err != nil && !host.IsMissing(err) {
		return nil, err
	}
	for _, line := range edit.Parse(text).Lines {
		if old, isEntry := parseEntry(line.Text); isEntry && old.agrees(want, identity) {
			return &old, nil
		}
	}
	return nil, nil
}

func (t table) update(env *state.Env, change func(*edit.Text)) error {
	config, err := files.Absolute("config", t.Config)
	if err == nil {
		_, err = edit.File(env, config, func(text *edit.Text) error {
			change(text)
			return nil
		})
	}
	return err
}

func (t table) put(env *state.Env, want entry, matchOn []string, changes report.Changes) error {
	identity, err := want.identity(matchOn)
	if err != nil {
		return err
	}
	// A second line for a mount point would leave the old device to be mounted there at the next boot.
	ownsPoint := isAuto(matchOn) && path.IsAbs(want[point])
	return t.update(env, func(text *edit.Text) {
		var matching []*edit.Line
		for _, line := range text.Lines {
			if old, isEntry := parseEntry(line.Text); isEntry && old.agrees(want, fieldNames) {
				return
			} else if isEntry && (old.agrees(want, identity) || (ownsPoint && old[point] == want[point])) {
				// Of several lines for one device, that of the same mount point is meant.
				matching = append(matching, line)
				if old[point] == want[point] {
					matching[0] = line
				}
			}
		}
		if len(matching) == 0 {
			text.Append(want.String())
			changes["persist"] = "new"
		} else {
			matching[0].Text, changes["persist"] = want.String(), "update"
		}
	})
}

// remove drops the lines of a mount point; only those of one device, if that is given.
func (t table) remove(env *state.Env, at, onlyDevice string, changes report.Changes) error {
	return t.update(env, func(text *edit.Text) {
		for _, line := range text.Lines {
			if old, isEntry := parseEntry(line.Text); isEntry && old[point] == at && (onlyDevice == "" || old[device] == unescape(onlyDevice)) {
				line.Drop()
				changes["persist"] = "removed"
			}
		}
	})
}
