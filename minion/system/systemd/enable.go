package systemd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"kmaster/minion/host"
	"kmaster/minion/system/process"
)

// SetEnabled enables or disables a unit as systemctl does, and checks the result.
func (m *Manager) SetEnabled(ctx context.Context, live *host.Live, name string, enable bool) error {
	unit, err := ReadUnit(live.View, name)
	if err != nil {
		return err
	}
	verb := map[bool]string{true: "enable", false: "disable"}[enable]
	members, err := unit.Members(live.View)
	if err != nil {
		return err
	}
	links := ownLinks(live.View, append(members, unit))
	// systemctl, and not systemd, hands an init script to the distribution's own tool.
	if unit.Script || unit.hasScript(live.View) {
		err = live.Must(ctx, process.Command{Argv: []string{"systemctl", verb, "--no-reload", "--", unit.Name}})
		err = errors.Join(err, links.restore())
	}
	switch names := []string{unit.Name}; {
	case err != nil, unit.Script:
	case enable:
		_, _, err = m.bus.EnableUnitFilesContext(ctx, names, false, false)
	default:
		for _, runtime := range []bool{false, true} {
			_, failure := m.bus.DisableUnitFilesContext(ctx, names, runtime)
			err = errors.Join(err, failure, links.restore())
		}
	}
	if err != nil {
		return fmt.Errorf("cannot %s %s: %w", verb, name, err)
	}
	if now, _ := unit.Enablement(live.View); now != Static { // an error shows again below
		members = []Unit{unit}
	}
	for _, member := range members {
		now, failure := member.Enablement(live.View)
		if failure == nil && (now == Enabled) != enable {
			failure = fmt.Errorf("systemd did not %s %s; check its [Install] section", verb, member.Name)
		}
		err = errors.Join(err, failure)
	}
	return errors.Join(err, m.Reload(ctx))
}

// unitLinks holds the targets of the links by which systemd finds units that are kept elsewhere. Disabling removes those
// too, after which the unit could be neither started nor enabled again.
type unitLinks map[string]string

func ownLinks(view host.View, units []Unit) unitLinks {
	links := unitLinks{}
	for _, unit := range units {
		template, _ := splitInstance(unit.Name)
		for _, dir := range []string{ConfigDir, RuntimeDir} {
			for _, at := range []string{path.Join(dir, unit.Name), path.Join(dir, template)} {
				if info, err := view.Lstat(at); err == nil && info.IsLink() {
					links[at] = info.Target
				}
			}
		}
	}
	return links
}

func (l unitLinks) restore() error {
	for at, target := range l {
		if err := os.Symlink(target, at); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
