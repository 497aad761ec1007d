package drift

import (
	"context"
	"io"
	"time"

	"kmaster/internal/base/wait"
)

// paused is a monitor that leaves the node to a job. The zero value is one that needs no pause, since drift is off.
type paused struct {
	m          *Monitor
	cancelBusy func()
	storeLock  io.Closer
}

// pause ends any check, waits for any repair, and allows neither until resume is called.
func (m *Monitor) pause() paused {
	m.mu.Lock()
	m.jobs++
	if m.cancelCheck != nil {
		m.cancelCheck()
	}
	m.mu.Unlock()
	m.working.Lock()
	return paused{m: m, cancelBusy: m.busyAfter(time.Second, "it is running a job")}
}

// lockStore also keeps kminion apply out.
func (p *paused) lockStore(ctx context.Context) error {
	lock, err := p.m.store.lock(ctx)
	if err == nil {
		p.storeLock = lock
	}
	return err
}

func (p *paused) resume() {
	m := p.m
	if m == nil {
		return
	}
	if p.storeLock != nil {
		p.storeLock.Close()
	}
	p.cancelBusy()
	m.mu.Lock()
	m.jobs--
	m.mu.Unlock()
	m.publish()
	m.working.Unlock()
	wait.Signal(m.triggers.raised)
}
