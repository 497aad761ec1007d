package process

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// fallbackPath is where programs are looked for by a command that has no PATH.
const fallbackPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// environment returns a command's variables. Of two with one name, the later counts.
func environment(ctx context.Context, c Command, who identity) ([]string, error) {
	variables := []string{} // to exec, nil would mean all of the minion's
	switch {
	case c.CleanEnv:
	case c.Inherited == nil:
		variables = append(variables, inherited(c.Dir)...)
	case filepath.IsAbs(c.Dir):
		variables = append(append(variables, c.Inherited...), "PWD="+c.Dir)
	default:
		variables = append(variables, c.Inherited...)
	}
	variables = append(variables, c.Defaults...)
	if c.Login && who.account != nil {
		login, err := loginEnvironment(ctx, c, who.account.Username)
		if err != nil {
			return nil, err
		}
		variables = append(variables, login...)
	}
	variables = append(append(variables, who.env()...), c.Env...)
	if c.PrependPath != "" {
		variables = append(variables, "PATH="+c.PrependPath+":"+searchPath(variables))
	}
	return variables, nil
}

// Environ returns the variables that the minion passes on to its commands.
func Environ() []string { return inherited("") }

// inherited returns the minion's own variables, without its settings, which include its join token.
func inherited(dir string) []string {
	variables := slices.DeleteFunc((&exec.Cmd{Dir: dir}).Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "KMINION_") || strings.HasPrefix(variable, "NOTIFY_SOCKET=")
	})
	if os.Getenv("HOME") == "" { // as in a service of systemd
		variables = append(variables, "HOME="+identity{}.home())
	}
	return variables
}

// loginEnvironment returns what PAM and the user's profiles set. Like Salt, it takes none from an account whose login
// ends before it reaches a command, as one with nologin does.
func loginEnvironment(ctx context.Context, c Command, name string) ([]string, error) {
	marker := rand.Text() // a profile may print
	dump := "printf " + marker + "; /usr/bin/env -0; printf " + marker
	argv := []string{"su", "-", "-c", dump}
	if c.LoginShell != "" {
		argv = append(argv, "-s", c.LoginShell)
	}
	var result Result
	err := exec.ErrNotFound
	if os.Geteuid() == 0 { // it asks anyone else for a password
		result, err = Run(ctx, Command{Argv: append(argv, "--", name), Dir: "/", Timeout: c.Timeout})
	}
	if err == nil && !result.TimedOut && !strings.Contains(result.Stdout, marker) {
		result, err = loginUnchecked(ctx, c, argv[1:], name, dump)
	}
	if errors.Is(err, exec.ErrNotFound) {
		result, err = Run(ctx, Command{
			Argv: []string{cmp.Or(c.LoginShell, "/bin/sh"), "-l", "-c", dump}, User: name, AtHome: true, CleanEnv: true, Timeout: c.Timeout,
		})
	}
	if err == nil && result.TimedOut {
		err = result.Err("the profile")
	}
	if err != nil {
		return nil, fmt.Errorf("the login environment of %s: %w", name, err)
	}
	parts := strings.Split(result.Stdout, marker)
	if len(parts) != 3 {
		return nil, nil
	}
	return slices.DeleteFunc(strings.Split(parts[1], "\x00"), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"", "_", "PWD", "OLDPWD"}, name) // they describe that shell, and not the command
	}), nil
}

// loginUnchecked is for when su does not reach the command, as with an expired account or password, which runuser does not check.
// The command is on standard input too, for a profile that replaces its shell with another.
func loginUnchecked(ctx context.Context, c Command, arguments []string, name, dump string) (Result, error) {
	program, err := findProgram("runuser", nil)
	if err != nil {
		return Result{}, err
	}
	// Its PAM stack may lack pam_env.
	var variables, names []string
	text, _ := os.ReadFile("/etc/environment") // a system need not have one
	for _, parts := range assignment.FindAllStringSubmatch(string(text), -1) {
		variables, names = append(variables, parts[1]+"="+strings.Trim(parts[2], `"'`)), append(names, parts[1])
	}
	argv := append([]string{program}, arguments...)
	if names != nil {
		argv = append(argv, "-w", strings.Join(names, ","))
	}
	result, err := Run(ctx, Command{Argv: append(argv, "--", name), Env: variables, Stdin: dump + "\n", Dir: "/", Timeout: c.Timeout})
	if err == nil && result.Stdout == "" && strings.HasPrefix(result.Stderr, "runuser: ") && !strings.Contains(result.Stderr, "warning") {
		err = result.Err("runuser")
	}
	return result, err
}

// assignment is a line of /etc/environment.
var assignment = regexp.MustCompile(`(?m)^[ \t]*(?:export )?(\w+)=([^#\r\n]*)`)

func searchPath(variables []string) string {
	for _, variable := range slices.Backward(variables) {
		if folders, ok := strings.CutPrefix(variable, "PATH="); ok {
			return folders
		}
	}
	return fallbackPath
}

// findProgram looks in the command's own PATH, where exec would look in the minion's.
func findProgram(name string, variables []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, folder := range filepath.SplitList(searchPath(variables)) {
		if found, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(folder) {
			return found, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}
