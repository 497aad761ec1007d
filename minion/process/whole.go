package process

import "fmt"

// Whole returns the standard output of a command that succeeded, unless it was cut.
func (r Result) Whole(what string) (string, error) {
	if len(r.Stdout) >= MaxOutput {
		return "", fmt.Errorf("the answer of %s is past the limit of %d MiB for captured output", what, MaxOutput>>20)
	}
	return r.Stdout, r.Err(what)
}
