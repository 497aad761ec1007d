package kmod

import (
	"strings"

	"kmaster/minion/host"
)

// loadedModules returns, for each module that is loaded, the modules that use it.
func loadedModules(view host.View) (map[string][]string, error) {
	text, err := view.ReadFile("/proc/modules")
	if host.IsMissing(err) { // a kernel that cannot load any
		err = nil
	}
	return parseModules(text), err
}

func parseModules(text string) map[string][]string {
	users := map[string][]string{}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line) // the name, the size, a count and the users
		if len(fields) < 4 {
			continue
		}
		users[fields[0]] = nil
		for user := range strings.SplitSeq(fields[3], ",") {
			if validName.MatchString(user) { // and not - or [permanent]
				users[fields[0]] = append(users[fields[0]], user)
			}
		}
	}
	return users
}
