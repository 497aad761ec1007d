// Package systemd reads units from their files and drives the service manager over D-Bus.
package systemd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"

	"kmaster/minion/host"
)

// Manager is a connection to systemd. Keep it for one step only: an upgrade of systemd drops it.
type Manager struct{ bus *dbus.Conn }

// Connect reaches systemd. Root uses its private socket, which needs no bus daemon.
func Connect(ctx context.Context, view host.View) (*Manager, error) {
	if running, err := booted(view); err != nil {
		return nil, err
	} else if !running {
		return nil, errors.New("this node does not run systemd, the only service manager that is supported")
	}
	dial := dbus.NewSystemConnectionContext
	if os.Geteuid() == 0 {
		dial = dbus.NewSystemdConnectionContext
	}
	bus, err := dial(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot reach systemd: %w", err)
	}
	return &Manager{bus}, nil
}

func booted(view host.View) (bool, error) {
	_, err := view.Stat(RuntimeDir)
	if view.Staged() || host.IsMissing(err) {
		return false, nil
	}
	return err == nil, err
}

// Booted reports whether systemd is known to run the node.
func Booted(view host.View) bool {
	running, _ := booted(view)
	return running
}

// Close ends the connection.
func (m *Manager) Close() { m.bus.Close() }

// Status is what systemd holds about a unit.
type Status struct {
	Loaded bool

	active, sub      string
	result           string
	invocation       string
	since            time.Time // when it last became active
	restarts         uint32
	oneshot, remains bool
	unmetCondition   bool
	needsReload      bool
	fragment, source string
	dropIns          []string
	dependents       []string // the units that a job on this one may stop
}

// Running reports whether the unit is up.
func (s Status) Running() bool {
	return s.active == "active" || s.active == "reloading" || s.active == "refreshing"
}

// Starting reports whether the unit has begun to start, and so has read its files. One that waits to be restarted has not.
func (s Status) Starting() bool {
	return s.active == "activating" && !strings.HasPrefix(s.sub, "auto-restart")
}

// Stopped reports whether the unit is down and will stay so. One that waits to be restarted is not.
func (s Status) Stopped() bool { return s.active == "inactive" || s.active == "failed" }

// Status asks systemd about a unit.
func (m *Manager) Status(ctx context.Context, name string) (Status, error) {
	if template, instance := splitInstance(name); instance == "" && withInstance(template, "x") != name {
		return Status{active: "inactive"}, nil // systemd knows only a template's instances
	}
	all, err := m.bus.GetAllPropertiesContext(ctx, name)
	if err != nil {
		return Status{}, fmt.Errorf("cannot ask systemd about %s: %w", name, err)
	}
	return Status{
		Loaded: all["LoadState"] == "loaded",
		active: property[string](all, "ActiveState"), sub: property[string](all, "SubState"), result: property[string](all, "Result"),
		invocation:     string(property[[]byte](all, "InvocationID")),
		since:          time.UnixMicro(int64(property[uint64](all, "ActiveEnterTimestamp"))),
		restarts:       property[uint32](all, "NRestarts"),
		oneshot:        all["Type"] == "oneshot",
		remains:        property[bool](all, "RemainAfterExit"),
		unmetCondition: property[uint64](all, "ConditionTimestamp") > 0 && !property[bool](all, "ConditionResult"),
		needsReload:    property[bool](all, "NeedDaemonReload"),
		fragment:       property[string](all, "FragmentPath"), source: property[string](all, "SourcePath"),
		dropIns: property[[]string](all, "DropInPaths"),
		dependents: slices.Concat(property[[]string](all, "RequiredBy"), property[[]string](all, "BoundBy"),
			property[[]string](all, "ConsistsOf"), property[[]string](all, "Conflicts"), property[[]string](all, "ConflictedBy")),
	}, nil
}

// property returns the zero value for a property that this type of unit lacks.
func property[T any](all map[string]any, name string) T {
	typed, _ := all[name].(T)
	return typed
}

// Reload makes systemd read all unit files again.
func (m *Manager) Reload(ctx context.Context) error {
	if err := m.bus.ReloadContext(ctx); err != nil {
		return fmt.Errorf("daemon-reload: %w", err)
	}
	return nil
}

// ReloadAction returns the action of a daemon-reload.
func ReloadAction() host.Action {
	return host.Action{Undo: host.KnownInverses(host.Inverse{Kind: host.UnitsLoaded}), Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		manager, err := Connect(ctx, live.View)
		if err != nil {
			return host.Outcome{Unchanged: true}, err
		}
		defer manager.Close()
		return host.Outcome{}, manager.Reload(ctx)
	}}
}

// reloadIfNeeded asks every time: any state or command may have changed a file since the last answer.
func (m *Manager) reloadIfNeeded(ctx context.Context, view host.View, name string) error {
	unit, err := ReadUnit(view, name)
	if err != nil {
		return err
	}
	status, err := m.Status(ctx, name)
	if err != nil || (status.Loaded && !status.needsReload && !unit.differsFrom(view, status) && !unit.backdatedSince(view, m.lastLoad())) {
		return err
	}
	return m.Reload(ctx)
}

// lastLoad returns when systemd last began to read its units, or the zero time if it is too old to say.
func (m *Manager) lastLoad() time.Time {
	text, _ := m.bus.GetManagerProperty("UnitsLoadTimestamp")
	microseconds, err := strconv.ParseInt(strings.TrimPrefix(text, "@t "), 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMicro(microseconds)
}
