package netfilter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"
	"time"

	"kmaster/minion/system/process"
)

// maxListing is far above process.MaxOutput, which kube-proxy's tables outgrow.
const maxListing = 256 << 20

// Refusal is a program's own complaint.
type Refusal struct{ Program, Message string }

func (r *Refusal) Error() string { return r.Program + ": " + r.Message }

// Is makes a chain, a table or a set that does not exist an fs.ErrNotExist.
func (r *Refusal) Is(target error) bool {
	return target == fs.ErrNotExist && (strings.Contains(r.Message, "does not exist") || strings.Contains(r.Message, "No such file or directory"))
}

type listing struct{ text bytes.Buffer }

func (l *listing) Write(data []byte) (int, error) {
	if l.text.Len()+len(data) > maxListing {
		return 0, errors.New("the rules are past the limit of 256 MiB")
	}
	return l.text.Write(data)
}

func run(ctx context.Context, stdin string, argv ...string) (string, error) {
	var stdout, stderr listing
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Env, command.WaitDelay = append(process.Environ(), "LC_ALL=C"), time.Second
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := command.Run()
	switch {
	case err == nil:
		return stdout.text.String(), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case stderr.text.Len() > 0:
		return "", &Refusal{argv[0], complaint(stderr.text.String())}
	}
	return "", fmt.Errorf("%s: %w", argv[0], err)
}

// complaint returns the line that gives the cause. The others repeat the rule, or tell of --help.
func complaint(stderr string) string {
	for line := range strings.Lines(stderr) {
		if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "#") || strings.HasSuffix(line, ":") {
			continue
		}
		if _, cause, found := strings.Cut(line, "Error: "); found {
			return cause
		}
		if _, cause, found := strings.Cut(line, "): "); found && strings.HasPrefix(line, "ip") {
			return cause
		}
		return line
	}
	return strings.TrimSpace(stderr)
}

// Version returns a program's version, such as v1.8.11.
func Version(ctx context.Context, program string) (string, error) {
	text, err := run(ctx, "", program, "--version")
	_, rest, _ := strings.Cut(text, " ")
	version, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	return version, err
}
