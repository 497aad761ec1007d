package systemd

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	unitTypes = []string{".service", ".socket", ".device", ".mount", ".automount", ".swap", ".target", ".path", ".timer", ".slice", ".scope"}
	validName = regexp.MustCompile(`^[\w:\\][\w:.\\-]*(@[\w:.\\@-]*)?\.[a-z]+$`)
)

// UnitName checks a name, and adds .service if it has no type.
func UnitName(name string) (string, error) {
	unit := strings.TrimSpace(name)
	if !slices.Contains(unitTypes, path.Ext(unit)) {
		unit += ".service"
	}
	if len(unit) > 255 || !validName.MatchString(unit) {
		return "", fmt.Errorf("%q is not the name of a systemd unit", name)
	}
	return unit, nil
}

// splitInstance turns getty@tty1.service into getty@.service and tty1. Any other name is its own template.
func splitInstance(name string) (template, instance string) {
	prefix, rest, found := strings.Cut(name, "@")
	if !found {
		return name, ""
	}
	return prefix + "@" + path.Ext(rest), strings.TrimSuffix(rest, path.Ext(rest))
}

// withInstance names an instance of a template. Any other name stays as it is.
func withInstance(name, instance string) string {
	return strings.Replace(name, "@"+path.Ext(name), "@"+instance+path.Ext(name), 1)
}

// dropInFolders lists the folders whose files apply to a unit, the most specific first.
func dropInFolders(name string) []string {
	template, _ := splitInstance(name)
	folders := slices.Compact([]string{name + ".d", template + ".d"})
	prefix, _, _ := strings.Cut(name, "@")
	for dash := strings.LastIndexByte(prefix, '-'); dash > 0; dash = strings.LastIndexByte(prefix[:dash], '-') {
		folders = append(folders, prefix[:dash+1]+path.Ext(name)+".d")
	}
	return append(folders, path.Ext(name)[1:]+".d")
}
