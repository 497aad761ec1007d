// Package shell turns a command line from a tree into a process, with the options that Salt gives such commands.
package shell

import (
	"errors"
	"os"
	"os/user"
	"strings"

	"kmaster/internal/value"
	"kmaster/minion/process"
	"kmaster/minion/state"
)

// As in Salt, commands speak English, so that trees can parse what they print.
var plainLocale = []string{"LC_CTYPE=C", "LC_COLLATE=C", "LC_MESSAGES=C", "LC_NUMERIC=C", "LC_TIME=C", "LANGUAGE=C"}

// Options is how a command runs. Guards inherit these from their state.
type Options struct {
	Dir         string      `arg:"cwd" doc:"The working folder; by default the user's home."`
	RunAs       string      `arg:"runas" doc:"The user to run as."`
	Shell       string      `arg:"shell" doc:"The shell; by default /bin/sh."`
	Env         Environment `arg:"env" doc:"Variables to set: a mapping, or a list of mappings."`
	PrependPath string      `arg:"prepend_path" doc:"Folders to put in front of PATH."`
	Umask       state.Mode  `arg:"umask" doc:"The command's umask, in octal."`
}

// Command returns the process that runs a command line in the shell.
func (o Options) Command(line string) process.Command {
	shell := o.Shell
	if shell == "" {
		shell = "/bin/sh"
	}
	return o.Program(shell, "-c", line)
}

// Program returns the process that runs a program directly.
func (o Options) Program(argv ...string) process.Command {
	if o.Umask.Given {
		// A umask belongs to the whole process, so the minion cannot set it for one child.
		argv = append([]string{"/bin/sh", "-c", "umask " + state.Octal(o.Umask.Bits) + `; exec "$@"`, "sh"}, argv...)
	}
	command := process.Command{Argv: argv, Dir: o.Dir, User: o.RunAs}
	if command.Dir == "" {
		command.Dir = home(o.RunAs)
	}
	command.Env = append(append(command.Env, plainLocale...), o.Env...)
	if o.PrependPath != "" {
		path := os.Getenv("PATH")
		for _, variable := range o.Env {
			if given, ok := strings.CutPrefix(variable, "PATH="); ok {
				path = given
			}
		}
		command.Env = append(command.Env, "PATH="+o.PrependPath+":"+path)
	}
	return command
}

func home(name string) string {
	account, err := user.Current()
	if name != "" {
		account, err = user.Lookup(name)
	}
	if err == nil {
		if info, err := os.Stat(account.HomeDir); err == nil && info.IsDir() {
			return account.HomeDir
		}
	}
	return "/"
}

// Environment is variables as KEY=value.
type Environment []string

// UnmarshalValue implements state.Unmarshaler.
func (e *Environment) UnmarshalValue(v value.Value) error {
	for _, item := range state.OneOrMany(v) {
		variables, ok := item.(*value.Dict)
		if !ok {
			return errors.New("want a mapping, or a list of mappings such as - KEY: value")
		}
		for key, v := range variables.All() {
			*e = append(*e, value.Str(key)+"="+value.Str(v))
		}
	}
	return nil
}
