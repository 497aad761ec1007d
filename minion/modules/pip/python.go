package pip

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"os/user"
	"path"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/kit/shell"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

// location is the arguments that choose a Python and who runs it.
type location struct {
	BinEnv string `arg:"bin_env" doc:"A virtual environment, or the path of a python or a pip; by default python3."`
	User   string `arg:"user" doc:"The user who runs pip."`
	Dir    string `arg:"cwd" doc:"The folder that pip runs in; by default the virtual environment, or else the user's home."`
}

// python is an interpreter and its pip.
type python struct {
	interpreter, pip tool.Program
	target           string // if set, the only folder with packages
}

func (l location) find(ctx context.Context, view host.View, variables shell.Environment) (python, error) {
	if view.Staged() {
		return python{}, host.ErrStaged
	}
	program, dir := cmp.Or(l.BinEnv, "python3"), l.Dir
	if l.BinEnv != "" && !path.IsAbs(program) {
		var err error
		if program, err = exec.LookPath(program); err != nil || !path.IsAbs(program) {
			return python{}, state.Missing("bin_env: %s is neither an absolute path nor an installed program", l.BinEnv)
		}
	}
	if path.IsAbs(program) {
		info, err := view.Stat(program)
		if err == nil && info.IsDir() {
			dir, variables = cmp.Or(dir, program), append(shell.Environment{"VIRTUAL_ENV=" + program}, variables...)
			program, err = firstFile(view, path.Join(program, "python"), path.Join(program, "bin/python"))
		}
		if host.IsMissing(err) {
			return python{}, state.Missing("bin_env: there is no Python or pip at %s", l.BinEnv)
		} else if err != nil {
			return python{}, err
		}
	}
	p := newPython(program, l.User, variables)
	var err error
	if base := path.Base(program); !strings.Contains(base, "python") && !strings.HasPrefix(base, "pypy") {
		p.pip.Argv = []string{program}
		if p.interpreter.Argv[0], err = interpreterOf(view, program); err != nil {
			return python{}, err
		}
	}
	p.pip.Dir, err = workingFolder(ctx, view, dir, l.User)
	return p, err
}

func newPython(program, user string, variables []string) python {
	quiet := []string{"PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_NO_INPUT=1"}
	return python{
		interpreter: tool.Program{Argv: []string{program}, User: user, Env: variables, Dir: "/"},
		pip:         tool.Program{Argv: []string{program, "-m", "pip"}, User: user, Env: append(quiet, variables...)},
	}
}

func workingFolder(ctx context.Context, view host.View, dir, user string) (string, error) {
	if dir == "" {
		if account, err := accounts.LookupUser(ctx, view, cmp.Or(user, ownName())); err == nil {
			if info, err := view.Stat(account.Home); err == nil && info.IsDir() {
				return account.Home, nil
			}
		}
		return "/", nil
	}
	if !path.IsAbs(dir) {
		return "", arguments.Invalid("cwd", "%s is not an absolute path", dir)
	}
	if _, err := view.Stat(dir); err != nil {
		return "", &arguments.Error{Name: "cwd", Err: err}
	}
	return dir, nil
}

func firstFile(view host.View, names ...string) (string, error) {
	for _, name := range names {
		if info, err := view.Stat(name); err == nil && info.IsFile() {
			return name, nil
		}
	}
	return "", state.Missing("%s does not exist", names[len(names)-1])
}

// interpreterOf returns the Python of a pip program: that of its first line or, for a shell script, the one beside it.
func interpreterOf(view host.View, pip string) (string, error) {
	text, err := view.ReadFile(pip)
	if err != nil {
		return "", err
	}
	first, _, _ := strings.Cut(text, "\n")
	if line, isScript := strings.CutPrefix(first, "#!"); isScript {
		for word := range strings.FieldsSeq(line) {
			if strings.HasPrefix(path.Base(word), "py") {
				return word, nil
			}
		}
	}
	dir, name := path.Split(pip)
	found, err := firstFile(view, dir+strings.Replace(name, "pip", "python", 1), dir+"python")
	if err != nil || found == pip {
		return "", arguments.Invalid("bin_env", "%s does not say which Python it is for; give that Python's path", pip)
	}
	return found, nil
}

// describe prints where packages are looked for, and the variables of markers. It runs in Python 2.7 too.
const describe = `import sys
sys.path[:] = filter(None, sys.path)
import json, os, platform as p
print(json.dumps({"path": sys.path, "variables": {
 "os_name": os.name, "sys_platform": sys.platform, "platform_machine": p.machine(), "platform_release": p.release(),
 "platform_system": p.system(), "platform_version": p.version(), "python_full_version": p.python_version(),
 "python_version": "%d.%d" % sys.version_info[:2], "platform_python_implementation": p.python_implementation(),
 "implementation_name": p.python_implementation().lower(), "implementation_version": p.python_version()}}))`

type description struct {
	Path      []string          `json:"path"`
	Variables map[string]string `json:"variables"`
}

func (p python) describe(ctx context.Context, view host.View) (description, error) {
	var d description
	output, err := p.interpreter.Output(ctx, view, "-B", "-c", describe)
	if err != nil {
		return d, err
	}
	if err := json.Unmarshal([]byte(lastLine(output)), &d); err != nil {
		return d, fmt.Errorf("%s does not answer as Python does: %w", p.interpreter.Argv[0], err)
	}
	return d, nil
}

// lastLine passes over what a site's own code prints at the start.
func lastLine(output string) string {
	output = strings.TrimSpace(output)
	return output[strings.LastIndex(output, "\n")+1:]
}

func ownName() string {
	if own, err := user.Current(); err == nil {
		return own.Username
	}
	return "root"
}
