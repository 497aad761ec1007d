package pkg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"kmaster/minion/store"
	"kmaster/minion/system/process"
)

// errorLines is how much of a failed command's output goes into the report.
const errorLines = 20

var (
	aptLocked  = regexp.MustCompile(`(?m)^E: (Could not get lock .*)`)
	dpkgLocked = regexp.MustCompile(`(?m)^dpkg: error: (.* locked by .*process.*)`)
)

func lockComplaint(result process.Result) string {
	found := dpkgLocked.FindStringSubmatch(result.Stderr)
	// Once dpkg has run, the words are those of a package's own script, which can never get the lock.
	if found == nil && !strings.Contains(result.Stderr, "E: Sub-process") {
		found = aptLocked.FindStringSubmatch(result.Stderr)
	}
	if result.Code == 0 || found == nil {
		return ""
	}
	return found[1]
}

// outputError keeps the end of both outputs: apt explains unmet dependencies and failed scripts on the standard one.
func outputError(program string, result process.Result) error {
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(result.Stdout+result.Stderr, "\r", "")), "\n")
	result.Stderr = strings.Join(lines[max(len(lines)-errorLines, 0):], "\n")
	return result.Err(program)
}

func (apt) run(ctx context.Context, s *session, argv ...string) error {
	result, err := s.run(ctx, process.Command{Argv: argv, Env: aptEnv}, lockComplaint)
	if err != nil {
		return err
	}
	return outputError(argv[0], result)
}

func (apt) refresh(ctx context.Context, s *session, _ fetching) (unreached, error) {
	result, err := s.run(ctx, process.Command{Argv: []string{"apt-get", "--quiet", "update"}, Env: aptEnv}, lockComplaint)
	if err != nil {
		return nil, err
	}
	s.refreshOutput = result.Stdout
	return missedByApt(result), outputError("apt-get", result)
}

func (a apt) apply(ctx context.Context, s *session, t transaction) error {
	if err := a.mark(ctx, s, "unhold", t.unhold); err != nil {
		return err
	}
	if !t.changesVersions() {
		return a.mark(ctx, s, "hold", t.hold)
	}
	err := a.change(ctx, s, t)
	if err != nil {
		// Only put back the holds that were lifted for the change.
		t.hold = slices.DeleteFunc(slices.Clone(t.hold), func(name string) bool { return !slices.Contains(t.unhold, name) })
	}
	return errors.Join(err, a.mark(ctx, s, "hold", t.hold))
}

func (a apt) mark(ctx context.Context, s *session, verb string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	return a.run(ctx, s, append([]string{"apt-mark", verb, "--"}, names...)...)
}

func (a apt) change(ctx context.Context, s *session, t transaction) error {
	folder := s.dataDir.Path(store.Packages)
	defer os.RemoveAll(folder)
	files, err := saveFiles(folder, ".deb", t.install)
	if err != nil {
		return err
	}
	argv := append([]string{"apt-get", "-o", "APT::Cmd::Pattern-Only=true"}, aptArguments(t, files)...)
	err = a.run(ctx, s, argv...)
	// Each repair is what apt itself asks for. If one fails, the next attempt says what is still wrong.
	for _, repair := range []struct {
		symptom string
		argv    []string
	}{
		{"dpkg was interrupted", []string{"dpkg", "--force-confdef", "--force-confold", "--configure", "--pending"}},
		{"--fix-broken install", append([]string{"apt-get", "--fix-broken", "--no-remove"}, aptArguments(transaction{}, nil)...)},
	} {
		if err != nil && strings.Contains(err.Error(), repair.symptom) {
			if a.run(ctx, s, repair.argv...) == nil {
				s.remarks = append(s.remarks, "Finished the work of an interrupted dpkg first")
			}
			err = a.run(ctx, s, argv...)
		}
	}
	return err
}

// aptArguments returns what follows apt-get. files has the path of each target that is a file.
func aptArguments(t transaction, files map[string]string) []string {
	args := []string{"--quiet", "--yes", "-o", "Dpkg::Use-Pty=false"}
	add := func(wanted bool, more ...string) {
		if wanted {
			args = append(args, more...)
		}
	}
	add(!t.NewConfig, "-o", "Dpkg::Options::=--force-confdef", "-o", "Dpkg::Options::=--force-confold")
	add(t.NewConfig, "-o", "Dpkg::Options::=--force-confnew")
	add(t.purge, "--purge")
	if len(t.remove) > 0 {
		return slices.Concat(args, []string{"remove", "--"}, t.remove)
	}
	add(t.FromRepo != "", "--target-release", t.FromRepo)
	add(t.SkipVerify, "--allow-unauthenticated")
	add(t.ForceYes, "--allow-unauthenticated", "--allow-downgrades", "--allow-change-held-packages", "--allow-remove-essential")
	add(t.Reinstall, "--reinstall")
	add(len(t.unhold) > 0, "--allow-change-held-packages") // a dry run has not lifted the holds
	if t.Recommends != nil {
		args = append(args, "-o", fmt.Sprint("APT::Install-Recommends=", *t.Recommends))
	}
	if t.upgrade != "" {
		return append(args, string(t.upgrade))
	}
	args = append(args, "--allow-downgrades", "install", "--")
	for _, goal := range t.install {
		add(goal.file != nil, files[goal.name])
		add(goal.file == nil, strings.TrimSuffix(goal.name+"="+goal.version, "="))
	}
	return args
}
