package state

import "kmaster/internal/value"

// ShowsChanges returns what a state's arguments say about showing its changes. Only an explicit true publishes the text
// of a private file, and only an explicit false hides that of a public one.
func ShowsChanges(args *value.Dict) (show, given bool) {
	for _, name := range []string{"show_changes", "show_diff"} {
		if v := args.Get(name); v != nil {
			show, err := boolean(v)
			return show, err == nil
		}
	}
	return false, false
}
