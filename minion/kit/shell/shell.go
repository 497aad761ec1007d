// Package shell turns a command line from a tree into a process, with the options that Salt gives such commands.
package shell

import (
	"cmp"
	"errors"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

const defaultShell = "/bin/sh"

// As in Salt, commands speak English, so that trees can parse what they print.
var plainLocale = strings.Fields(`LC_CTYPE=C LC_COLLATE=C LC_MESSAGES=C LC_NUMERIC=C LC_TIME=C LC_MONETARY=C LC_PAPER=C LC_NAME=C
	LC_ADDRESS=C LC_TELEPHONE=C LC_MEASUREMENT=C LC_IDENTIFICATION=C LANGUAGE=C`)

// Options is how a command runs. Guards inherit these from their state.
type Options struct {
	Dir         string      `arg:"cwd" doc:"The working folder; by default the user's home."`
	RunAs       string      `arg:"runas" doc:"The user to run as, with the groups and the environment of a login."`
	Shell       string      `arg:"shell" doc:"The shell; by default /bin/sh."`
	Env         Environment `arg:"env" doc:"Variables to set: a mapping, or a list of mappings."`
	PrependPath string      `arg:"prepend_path" doc:"Folders to put in front of PATH."`
	Umask       state.Mode  `arg:"umask" doc:"The command's umask, in octal."`
}

// Command returns the process that runs a command line in the shell.
func (o Options) Command(line string) process.Command {
	o.Shell = cmp.Or(o.Shell, defaultShell)
	return o.Program(o.Shell, "-c", line)
}

// Program returns the process that runs a program directly.
func (o Options) Program(argv ...string) process.Command {
	if o.Umask.Given {
		// A umask belongs to the whole process, so the minion cannot set it for one child.
		argv = append([]string{defaultShell, "-c", "umask " + state.Octal(o.Umask.Bits) + `; exec "$@"`, "sh"}, argv...)
	}
	return process.Command{
		Argv: argv, Dir: o.Dir, AtHome: true, User: o.RunAs, Login: true, LoginShell: o.Shell,
		Defaults: plainLocale, Env: o.Env, PrependPath: o.PrependPath,
	}
}

// Environment is variables as KEY=value.
type Environment []string

// UnmarshalValue implements state.Unmarshaler.
func (e *Environment) UnmarshalValue(v value.Value) error {
	for _, item := range arguments.OneOrMany(v) {
		variables, ok := item.(*value.Dict)
		if !ok {
			return errors.New("want a mapping, or a list of mappings such as - KEY: value")
		}
		for key, v := range variables.All() {
			if v == nil { // as YAML reads a value that a template left empty
				v = ""
			}
			if name := value.Str(key); name == "" || strings.Contains(name, "=") {
				return errors.New("the name of a variable cannot be empty or hold =")
			}
			*e = append(*e, value.Str(key)+"="+value.Str(v))
		}
	}
	return nil
}
