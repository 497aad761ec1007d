// Package boot tells one boot of a machine from the next, sees a shutdown coming, and starts a reboot.
package boot

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"

	"kmaster/minion/host"
	"kmaster/minion/system/process"
	"kmaster/minion/system/systemd"
)

const (
	// scheduleFile is where logind keeps what `shutdown -r +5` has asked for.
	scheduleFile = "/run/systemd/shutdown/scheduled"
	askTimeout   = 3 * time.Second
)

// Machine is what a daemon runs on.
type Machine interface {
	// ID is different in each boot. It is empty if the machine has none.
	ID() string
	// Scheduled returns the time of a shutdown that has yet to begin, or zero.
	Scheduled() time.Time
	// ShuttingDown reports whether a shutdown has begun. That is true once `systemctl reboot` has returned.
	ShuttingDown(ctx context.Context) bool
	// Reboot starts a reboot, and does not wait for it.
	Reboot(ctx context.Context) error
}

// Local is the machine that this process runs on.
type Local struct{}

// ID adds the start of process 1 to the kernel's ID, since a container reboots while its kernel runs on.
func (Local) ID() string {
	kernel, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return ""
	}
	stat, _ := os.ReadFile("/proc/1/stat") // it may be hidden from a user other than root
	return strings.TrimSpace(string(kernel)) + "+" + startTime(string(stat))
}

// startTime returns field 22 of a process's stat file. The second is a name in parentheses, which may hold anything.
func startTime(stat string) string {
	if fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]); len(fields) > 19 {
		return fields[19]
	}
	return ""
}

// Scheduled implements Machine.
func (Local) Scheduled() time.Time {
	text, _ := os.ReadFile(scheduleFile) // it is missing if there is none
	return parseSchedule(string(text))
}

func parseSchedule(text string) (at time.Time) {
	for line := range strings.Lines(text) {
		switch key, setting, _ := strings.Cut(strings.TrimSpace(line), "="); {
		case key == "MODE" && strings.HasPrefix(setting, "dry-"): // shutdown -k only warns
			return time.Time{}
		case key == "USEC":
			if microseconds, err := strconv.ParseInt(setting, 10, 64); err == nil && microseconds > 0 {
				at = time.UnixMicro(microseconds)
			}
		}
	}
	return at
}

// ShuttingDown asks logind before systemd, which is the order in which a shutdown passes through them.
func (Local) ShuttingDown(ctx context.Context) bool {
	machine, err := host.New("", nil)
	if err != nil || !systemd.Booted(machine.View()) {
		return false
	}
	ctx = context.WithoutCancel(ctx) // the shutdown may be what has ended it
	return logindIsPreparing(ctx) || systemdIsStopping(ctx, machine.View())
}

// logindIsPreparing is true while logind waits for programs that delay a shutdown, as kubelet does.
func logindIsPreparing(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	bus, err := dbus.ConnectSystemBus(dbus.WithContext(ctx))
	if err != nil {
		return false
	}
	defer bus.Close()
	var preparing bool
	err = bus.Object("org.freedesktop.login1", "/org/freedesktop/login1").CallWithContext(ctx,
		"org.freedesktop.DBus.Properties.Get", dbus.FlagNoAutoStart, "org.freedesktop.login1.Manager", "PreparingForShutdown").Store(&preparing)
	return err == nil && preparing
}

func systemdIsStopping(ctx context.Context, view host.View) bool {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	manager, err := systemd.Connect(ctx, view)
	if err != nil {
		return false
	}
	defer manager.Close()
	return manager.IsStopping(ctx)
}

// Reboot goes through systemctl, and so through logind, which heeds the programs that delay or block a shutdown.
func (Local) Reboot(ctx context.Context) error {
	machine, err := host.New("", nil)
	if err != nil {
		return err
	}
	if !systemd.Booted(machine.View()) {
		return errors.New("this node does not run systemd, the only service manager that is supported")
	}
	result, err := process.Run(ctx, process.Command{Argv: []string{"systemctl", "reboot"}, Timeout: time.Minute})
	if err != nil {
		return err
	}
	return result.Err("systemctl reboot")
}
