package enrol

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"kmaster/internal/api/pki"
	"kmaster/minion/store"
)

const (
	settingsFile = "/etc/kminion/kminion.yaml"
	unitFile     = "/etc/systemd/system/kminion.service"
)

//go:embed inspect.sh
var inspectScript string

// facts is what a host says of itself. It decides only what is done on that host.
type facts struct {
	system, machine string // as uname prints them
	hasSystemd      bool
	unit, command   string // the file and the command line of kminion.service, if there is one
	service         string // as systemctl is-active prints it
	isRunning       bool   // some kminion is, in that service or not
	settings        string // as settings.sh takes them
	folder          string // the minion's data

	id string // empty unless it has enrolled
	ca pki.Pin
}

func (e *Enroller) inspect(ctx context.Context, host Host) (facts, error) {
	variables := map[string]string{"settings_file": settingsFile, "default_folder": string(store.DefaultDir)}
	output, err := e.SSH.run(ctx, host, e.Timeout, script{text: inspectScript, variables: variables})
	if err != nil {
		return facts{}, err
	}
	said := answers(output)
	if said["done"] == "" {
		return facts{}, fmt.Errorf("the host ran no shell for this user; it said: %s", summary(output))
	}
	return facts{
		system: summary(said["system"]), machine: summary(said["machine"]), hasSystemd: said["systemd"] != "",
		unit: said["unit"], command: said["command"], service: summary(said["service"]), isRunning: said["running"] != "",
		settings: said["settings"], folder: summary(said["folder"]), id: summary(said["id"]), ca: pki.Pin(said["ca"]),
	}, nil
}

// answers picks a script's lines from among those of the login shell.
func answers(output string) map[string]string {
	said := map[string]string{}
	for line := range strings.Lines(output) {
		if answer, ok := strings.CutPrefix(strings.TrimSpace(line), "kmaster-enrol "); ok {
			name, text, _ := strings.Cut(answer, " ")
			said[name] = text
		}
	}
	return said
}

// hasPackage reports whether a package or an archive has installed the minion, which a second copy would hide.
func (f facts) hasPackage() bool { return f.unit != "" && f.unit != unitFile }

// checkInstallable refuses a host that cannot run the service, or whose minion was set up in another way.
func (f facts) checkInstallable() error {
	switch {
	case f.system != "Linux":
		return fmt.Errorf("it runs %s, and kminion needs Linux", f.system)
	case !f.hasSystemd:
		return errors.New("it does not run systemd: start `kminion run` there with a token from `kmaster token create`")
	case f.unit != "" && f.command == "":
		return errors.New("its kminion.service is masked or broken: see `systemctl status kminion` there")
	case f.unit != "" && !strings.HasSuffix(f.command, "kminion run --config "+settingsFile):
		return errors.New("its kminion.service has a command line of its own, and may belong to a cluster: remove that unit first")
	case f.isRunning && f.service != "active" && f.service != "activating":
		return errors.New("a kminion runs there outside kminion.service, and may belong to a cluster: stop it first")
	}
	return nil
}
