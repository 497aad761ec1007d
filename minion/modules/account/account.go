// Package account holds the user.* and group.* state functions, which drive the shadow tools.
package account

import (
	"regexp"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// Definitions lists the package's functions.
func Definitions() []state.Definition {
	traits := state.Traits{ReadsOnlyCredentials: true}
	const windows = "It is for Windows only."
	local := []string{"local=False"}
	return []state.Definition{
		{
			Name: "user.present", Traits: traits, Summary: "Creates a user, and keeps the given details.", Unsupported: local,
			NoEffect: map[string]string{
				"loginclass": "Only BSD has login classes.", "win_homedrive": windows, "win_profile": windows,
				"win_logonscript": windows, "win_description": windows,
			},
			New: func() state.Function {
				return &userPresent{RemoveGroups: true, CreateHome: true, Unique: true, credentials: credentials{EnforcePassword: true}}
			},
		},
		{Name: "user.absent", Traits: traits, Summary: "Removes a user.", Unsupported: local, New: func() state.Function { return &userAbsent{} }},
		{Name: "group.present", Traits: traits, Summary: "Creates a group, and keeps its members.", Unsupported: local, New: func() state.Function { return &groupPresent{} }},
		{Name: "group.absent", Traits: traits, Summary: "Removes a group.", Unsupported: local, New: func() state.Function { return &groupAbsent{} }},
	}
}

// validName keeps out what would be read as an option, a number, a path or a field separator.
var validName = regexp.MustCompile(`^(\d[\d.@-]*)?[[:alpha:]_][\w.@-]*\$?$`)

func checkNames(argument string, names ...string) error {
	for _, name := range names {
		if !validName.MatchString(name) {
			return arguments.Invalid(argument, "%q is not the name of a user or a group", name)
		}
	}
	return nil
}

// checkGroups also allows the names that a directory gives its groups, such as CORP\domain users.
func checkGroups(argument string, names []string) error {
	for _, name := range names {
		if !validName.MatchString(strings.NewReplacer(" ", ".", `\`, ".").Replace(name)) {
			return checkNames(argument, name)
		}
	}
	return nil
}

func checkID(argument string, id *int) error {
	if id != nil && (*id < 0 || int64(*id) >= 1<<32-1) {
		return arguments.Invalid(argument, "%d is out of range", *id)
	}
	return nil
}

// work is the commands that one state runs, and what they change.
type work struct {
	commands []process.Command
	changes  report.Changes
}

func newWork() *work { return &work{changes: report.Changes{}} }

// run adds a command whose last argument is the account's name.
func (w *work) run(name string, argv ...string) {
	w.commands = append(w.commands, process.Command{Argv: append(argv, "--", name)})
}

// propose makes the commands one action, if there are any.
func (w *work) propose(env *state.Env, predict func(host.Facts)) {
	if len(w.commands) == 0 {
		return
	}
	action := tool.Action(w.commands...)
	action.Predict = predict
	env.Host.Act(action)
}

// plan describes the work on an account that is wanted, such as "user etcd".
func (w *work) plan(env *state.Env, account string, existed bool) state.Plan {
	switch {
	case !existed:
		return state.Plan{Comment: "Create the " + account, Changes: w.changes, Unsure: env.MayCreate("the " + account)}
	case len(w.changes) > 0:
		return state.Plan{Comment: "Update the " + account, Changes: w.changes}
	}
	return state.Plan{Comment: "The " + account + " is as wanted"}
}

func absent(env *state.Env, account string) state.Plan {
	return state.Plan{Comment: "There is no " + account, Unsure: env.MayCreate("the " + account)}
}

// loginDefault returns a setting of /etc/login.defs, or "".
func loginDefault(view host.View, key string) (string, error) {
	text, err := view.ReadFile("/etc/login.defs")
	if err != nil && !host.IsMissing(err) {
		return "", err
	}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == key {
			return fields[1], nil
		}
	}
	return "", nil
}
