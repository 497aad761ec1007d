package system

import (
	"context"
	"fmt"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/system/process"
)

const (
	// requiredFile is made by Debian's and Ubuntu's packages.
	requiredFile = "/run/reboot-required"
	dnf          = "/usr/bin/dnf"
	dpkgStatus   = "/var/lib/dpkg/status"
)

// whyRequired says what calls for a reboot, or returns "".
func whyRequired(ctx context.Context, view host.View) (string, error) {
	if _, err := view.Lstat(requiredFile); !host.IsMissing(err) {
		if err != nil {
			return "", err
		}
		return requiredFile + " exists", nil
	}
	if exists(view, dpkgStatus) || !exists(view, dnf) {
		return "", nil
	}
	result, err := view.Query(ctx, process.Command{Argv: []string{dnf, "needs-restarting", "-r"}, Env: []string{"LC_ALL=C"}})
	if err != nil {
		return "", err
	}
	return readNeedsRestarting(result)
}

func exists(view host.View, path string) bool {
	_, err := view.Stat(path)
	return err == nil
}

// readNeedsRestarting goes by the text too, since dnf also exits with 1 if it lacks the plugin.
func readNeedsRestarting(result process.Result) (string, error) {
	switch {
	case result.Code == 0 && !result.TimedOut:
		return "", nil
	case result.Code == 1 && strings.Contains(result.Stdout, "Reboot is required"):
		return "dnf needs-restarting asks for it", nil
	}
	return "", fmt.Errorf("cannot tell whether a reboot is required; is dnf's needs-restarting plugin installed? %w", result.Err("dnf needs-restarting"))
}
