package tool

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"os/user"
	"path"
	"regexp"
	"slices"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// Program is a program as one user runs it, with the environment of a login. Its errors hold no URL's credentials.
type Program struct {
	Argv []string // the program, and the arguments that every run starts with
	User string
	Dir  string // by default the user's home
	Env  []string
}

// Key tells programs apart that may answer differently, for caches and predictions.
func (p Program) Key() string { return fmt.Sprintf("%q", []any{p.Argv, p.User, p.Env}) }

func (p Program) command(args []string) process.Command {
	return process.Command{Argv: slices.Concat(p.Argv, args), User: p.User, Login: true, Dir: p.Dir, AtHome: true, Env: p.Env}
}

// Ask runs the program only to look. An exit code is no error.
func (p Program) Ask(ctx context.Context, view host.View, args ...string) (process.Result, error) {
	if view.Staged() {
		return process.Result{}, host.ErrStaged
	}
	if err := p.checkUser(ctx, view); err != nil {
		return process.Result{}, err
	}
	result, err := view.Query(ctx, p.command(args))
	switch name := p.Argv[0]; {
	case host.IsMissing(err) && path.IsAbs(name) && view.Pending(name):
		err = NotYet("an earlier state is still to write " + name)
	case errors.Is(err, exec.ErrNotFound):
		err = state.Missing("the program %s is not installed", name)
	}
	return result, err
}

// Output is Ask for a program that must succeed, and returns all that it prints.
func (p Program) Output(ctx context.Context, view host.View, args ...string) (string, error) {
	result, err := p.Ask(ctx, view, args...)
	if err != nil {
		return "", err
	}
	output, err := result.Whole(path.Base(p.Argv[0]))
	return output, withoutCredentials(err)
}

// Change runs the program in an action, and fails unless it succeeds.
func (p Program) Change(ctx context.Context, live *host.Live, args ...string) error {
	defer live.DropCaches()
	result, err := live.Run(ctx, p.command(args))
	if err != nil {
		return err
	}
	return withoutCredentials(result.Err(path.Base(p.Argv[0])))
}

func (p Program) checkUser(ctx context.Context, view host.View) error {
	if p.User == "" {
		return nil
	}
	if _, err := accounts.LookupUser(ctx, view, p.User); err != nil {
		return err
	}
	if _, absence := user.Lookup(p.User); absence != nil && accounts.IsPredicted(view, p.User) {
		return NotYet("an earlier state is still to add the user " + p.User)
	}
	return nil
}

// NotYet is the error for a question that cannot be asked until the steps that a dry run leaves out are done.
type NotYet string

func (e NotYet) Error() string { return string(e) }

// OrUnsure turns a NotYet into a plan that is Unsure.
func OrUnsure(plan state.Plan, err error) (state.Plan, error) {
	if reason, ok := errors.AsType[NotYet](err); ok {
		return state.Plan{Unsure: string(reason), Comment: "Check it then"}, nil
	}
	return plan, err
}

var credentials = regexp.MustCompile(`(://)[^/\s"']*@`)

// WithoutCredentials returns a text without the user and the password of any URL in it.
func WithoutCredentials(text string) string { return credentials.ReplaceAllString(text, "$1") }

func withoutCredentials(err error) error {
	if err == nil || !strings.Contains(err.Error(), "@") {
		return err
	}
	return errors.New(WithoutCredentials(err.Error()))
}

// List returns names in the form that a state's changes have a list in.
func List(names []string) []any {
	items := make([]any, len(names))
	for i, name := range names {
		items[i] = name
	}
	return items
}
