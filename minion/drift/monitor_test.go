package drift

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
)

func open(t *testing.T) *Monitor {
	m, err := Open(Config{Mode: " Report", DataDir: t.TempDir(), Root: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.stopWatching)
	return m
}

func TestABusyManagedFileIsCheckedSeldom(t *testing.T) {
	c, log, now, checks := newTriggers(), trigger{ofPath, "/var/log/app"}, time.Now(), 0
	for end := now.Add(10 * time.Minute); now.Before(end); now = now.Add(settleTime) {
		c.raise(log)
		due, _ := c.take(now)
		c.charge(due, costOfNoNews, now)
		checks += len(due)
	}
	if checks < 40 || checks > 50 {
		t.Errorf("%d checks in ten minutes", checks)
	}
	c.raise(trigger{ofPath, "/etc/motd"})
	if due, _ := c.take(now); len(due) == 0 {
		t.Error("another file has to wait too")
	}
}

func TestAReportCountsAllFindingsAndKeepsToItsLimit(t *testing.T) {
	m := open(t)
	for i := range 500 {
		var noise strings.Builder
		for range 1000 {
			noise.WriteString(rand.Text())
		}
		state := report.State{ID: fmt.Sprint(i), Status: report.Changed, Changes: report.Changes{"diff": noise.String()}}
		m.findings[key(state.ID)] = &finding{State: truncate(state)}
	}
	m.publish()
	sent := m.Report()
	if listed := len(wire.DecodeResult(sent.Findings).States); proto.Size(sent) > wire.MaxDriftReport || listed == 0 || sent.Findings.Counts.Changed != 500 {
		t.Errorf("%d bytes, %d listed, counts %v", proto.Size(sent), listed, sent.Findings.Counts)
	}
}

func TestAnOverflowCallsForAFullCheckAndIsReported(t *testing.T) {
	m := open(t)
	m.watch(index{"state": {{ofPath, "/conf"}}}, true)
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	if err != nil {
		t.Fatal(err)
	}
	queued, err := strconv.Atoi(strings.TrimSpace(string(limit)))
	if err != nil {
		t.Fatal(err)
	}
	names := []string{filepath.Join(m.Root, "a"), filepath.Join(m.Root, "b")}
	m.triggers.mu.Lock() // holds up the reader
	for i := range queued + 5000 {
		if i < len(names) {
			err = os.WriteFile(names[i], nil, 0o600)
		} else if err == nil {
			err = os.Chmod(names[i%2], 0o600)
		}
	}
	m.triggers.mu.Unlock()
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); !m.triggers.awaitsAll(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("no full check is due")
		}
	}
	if notices := m.notices(); len(notices) != 1 || !strings.Contains(notices[0], "overflowed") {
		t.Errorf("notices: %q", notices)
	}
}

func TestAFolderThatCannotBeWatchedIsReportedAndCheckedSooner(t *testing.T) {
	m := open(t)
	m.watch(index{"state": {{ofPath, "/" + strings.Repeat("long", 100) + "/conf"}}}, true)
	m.scheduleFull()
	if notices := m.notices(); len(notices) != 1 || !strings.Contains(notices[0], "only checked every 1m") || time.Until(m.nextFull) > time.Minute {
		t.Errorf("notices: %q; the next full check is in %s", notices, time.Until(m.nextFull))
	}
}
