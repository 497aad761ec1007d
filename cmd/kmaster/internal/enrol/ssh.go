package enrol

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"kmaster/internal/base/shellquote"
)

const (
	// remoteCommand runs, as root, the script that is the first line of its input. So no process has a token among its
	// arguments. It is the same for every host, and means the same in any login shell.
	remoteCommand = `sh -c '[ "$(id -u)" = 0 ] && exec sh -c "$0"; exec sudo -n sh -c "$0"' 'read -r s && eval "$(echo "$s" | base64 -d)"'`

	sshFailed = 255 // ssh's own exit code
	maxOutput = 2 << 20
	lastLines = 4
)

var tokenText = regexp.MustCompile(`(?i)\bkm1\.[0-9a-f.]+`)

// SSH runs scripts on hosts through the user's ssh, which alone decides what to trust.
type SSH struct {
	Config  string   // in place of ~/.ssh/config
	Options []string // each as for -o
	MayAsk  bool     // ssh may prompt at the terminal
}

// unreachableError is a failure of ssh itself, as against the script.
type unreachableError struct{ error }

func (s SSH) arguments(host Host) []string {
	// Of two values ssh takes the first. A terminal would echo the input.
	args := []string{"-T", "-o", "RemoteCommand=none"}
	if !s.MayAsk {
		args = append(args, "-o", "BatchMode=yes")
	}
	for _, option := range s.Options {
		args = append(args, "-o", option)
	}
	for _, option := range [][]string{{"-F", s.Config}, {"-l", host.User}, {"-p", host.Port}} {
		if option[1] != "" {
			args = append(args, option...)
		}
	}
	return append(args, "--", host.Name, remoteCommand)
}

// script is a shell script with its variables and its input.
type script struct {
	text      string
	variables map[string]string
	input     []byte
}

// run returns the script's standard output. It gives up after timeout.
func (s SSH) run(ctx context.Context, host Host, timeout time.Duration, sc script) (string, error) {
	text := "set -eu\numask 022\nexport LC_ALL=C PATH=\"$PATH:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\"\n"
	for name, v := range sc.variables {
		text += name + "=" + shellquote.Quote(v) + "\n"
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var stdout, stderr boundedBuffer
	cmd := exec.CommandContext(limited, "ssh", s.arguments(host)...)
	cmd.Stdin = io.MultiReader(strings.NewReader(base64.StdEncoding.EncodeToString([]byte(text+sc.text))+"\n"), bytes.NewReader(sc.input))
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second // a ControlPersist process may keep the pipes
	err := cmd.Run()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return string(stdout), nil
	}
	said := cmp.Or(summary(string(stderr)), err.Error())
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case limited.Err() != nil:
		return "", unreachableError{fmt.Errorf("ssh did not end within --timeout %s", timeout)}
	case cmd.ProcessState.ExitCode() == sshFailed && strings.Contains(said, "Host key verification failed"):
		return "", unreachableError{fmt.Errorf("%s Check its key, and add it to known_hosts", said)}
	case cmd.ProcessState.ExitCode() == sshFailed:
		return "", unreachableError{errors.New(said)}
	case strings.Contains(said, "sudo"):
		return "", fmt.Errorf("%s; log in as root, or as a user whose sudo asks for no password", said)
	}
	return "", errors.New(said)
}

// summary returns the end of what a host has printed, on one line and without tokens.
func summary(output string) string {
	const maxLine = 400
	var lines []string
	for line := range strings.Lines(tokenText.ReplaceAllString(output, "TOKEN")) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, strings.ToValidUTF8(line[:min(len(line), maxLine)], "?"))
		}
	}
	return strings.Join(lines[max(len(lines)-lastLines, 0):], " ")
}

// boundedBuffer drops what is past maxOutput.
type boundedBuffer []byte

func (b *boundedBuffer) Write(data []byte) (int, error) {
	*b = append(*b, data[:min(len(data), maxOutput-len(*b))]...)
	return len(data), nil
}
