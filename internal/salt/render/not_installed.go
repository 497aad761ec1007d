package render

import (
	"errors"
	"io/fs"

	"kmaster/internal/salt/jinja"
)

// NotInstalledError is about a function that exists only where a program is installed.
type NotInstalledError struct{ Function, Program string }

func (e *NotInstalledError) Error() string {
	return "the function " + e.Function + " needs the program " + e.Program + ", which is not installed"
}

// Unwrap lets a dry run see that an earlier package may bring the program.
func (*NotInstalledError) Unwrap() error { return fs.ErrNotExist }

func isNotInstalled(err error) bool {
	_, is := errors.AsType[*NotInstalledError](err)
	return is
}

// findInstalled is find for a template, to which a function that lacks its program is undefined.
func (r *Renderer) findInstalled(name string) (*jinja.Func, error) {
	f, err := r.find(name)
	if isNotInstalled(err) {
		return nil, nil
	}
	return f, err
}
