package drift

import (
	"context"
	"errors"
	"os"
	"path"
	"sync"
	"sync/atomic"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"kmaster/internal/base/wait"
)

const (
	systemdName   = "org.freedesktop.systemd1"
	unitInterface = systemdName + ".Unit"
)

// unitWatch turns systemd's signals into triggers.
type unitWatch struct {
	triggers *triggers

	units   atomic.Pointer[map[string]string] // by the last element of their object paths
	failure atomic.Pointer[error]             // why there is no connection
	stop    context.CancelFunc
	running sync.WaitGroup
	closed  bool
}

// follow connects once there is a unit among the watched.
func (w *unitWatch) follow(watched map[trigger]bool) {
	units := map[string]string{}
	for one := range watched {
		if one.kind == ofUnit {
			units[systemd.PathBusEscape(one.name)] = one.name
		}
	}
	w.units.Store(&units)
	if len(units) == 0 || w.stop != nil || w.closed {
		return
	}
	var ctx context.Context
	ctx, w.stop = context.WithCancel(context.Background())
	w.running.Go(func() {
		for pause := (wait.Backoff{Max: time.Minute}); ; {
			began := time.Now()
			w.setFailure(new(w.listen(ctx)))
			if time.Since(began) > time.Second {
				pause = wait.Backoff{Max: time.Minute}
			}
			if pause.Wait(ctx) != nil {
				return
			}
		}
	})
}

func (w *unitWatch) setFailure(err *error) {
	w.failure.Store(err)
	wait.Signal(w.triggers.raised)
}

// connect takes systemd's private socket if it may, which needs no bus daemon and sends every signal unasked.
// Asking would do harm: a call that follows the handshake closely can go unanswered there.
func connect(ctx context.Context) (*dbus.Conn, error) {
	if os.Geteuid() != 0 {
		bus, err := dbus.ConnectSystemBus(dbus.WithContext(ctx))
		if err != nil {
			return nil, err
		}
		return bus, errors.Join(
			bus.AddMatchSignal(dbus.WithMatchSender(systemdName), dbus.WithMatchArg(0, unitInterface)),
			bus.Object(systemdName, "/org/freedesktop/systemd1").CallWithContext(ctx, systemdName+".Manager.Subscribe", 0).Err)
	}
	bus, err := dbus.Dial("unix:path=/run/systemd/private", dbus.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	return bus, bus.Auth([]dbus.Auth{dbus.AuthExternal("0")})
}

// listen returns when the connection ends, as it does when systemd is executed anew.
func (w *unitWatch) listen(ctx context.Context) error {
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	giveUp := time.AfterFunc(10*time.Second, disconnect)
	defer giveUp.Stop()
	bus, err := connect(ctx)
	if err != nil {
		return err
	}
	signals := make(chan *dbus.Signal, 64)
	bus.Signal(signals)
	giveUp.Stop()
	w.setFailure(nil)
	for _, unit := range *w.units.Load() { // for the time without a connection
		w.triggers.raise(trigger{ofUnit, unit})
	}
	for {
		select {
		case <-bus.Context().Done():
			return errors.New("systemd has closed the connection")
		case received := <-signals:
			if received != nil && isSteadyState(received) {
				w.triggers.offer(trigger{ofUnit, (*w.units.Load())[path.Base(string(received.Path))]})
			}
		}
	}
}

// isSteadyState reports whether a signal shows a unit up or down, rather than on its way.
func isSteadyState(received *dbus.Signal) bool {
	if len(received.Body) < 2 || received.Body[0] != unitInterface {
		return false
	}
	changed, _ := received.Body[1].(map[string]dbus.Variant)
	state := changed["ActiveState"].Value()
	return state == "active" || state == "inactive" || state == "failed"
}

func (w *unitWatch) close() {
	w.closed = true
	if w.stop != nil {
		w.stop()
		w.running.Wait()
	}
}
