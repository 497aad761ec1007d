//go:build lab

package lab_test

import (
	"cmp"
	"reflect"
	"strings"
	"testing"
)

// row is one case of the contract that every state function meets: the dry run changes nothing, the apply does what
// the dry run said, a second apply is empty, and a probe that does not use kminion sees the effect.
// Rows share one node, so each uses names of its own. Services are named t-*.
type row struct {
	name  string
	setup string // a script
	sls   string
	want  string // the statuses of the apply, in order; with a failure there is no second apply
	says  string // in both reports
	warns string // in the one warning that every run has

	probe, prints string // a script, and its output with single spaces

	planned      string // the statuses of the dry run, where it rightly differs
	roughChanges bool   // the dry run cannot know the changes in full
}

// TestStates boots one node for every test of the system states.
func TestStates(t *testing.T) {
	s := bootSubject(t)
	for _, table := range []struct {
		module string
		rows   []row
	}{
		{"pkg", pkgRows}, {"service", serviceRows}, {"kernel", kernelRows}, {"account", accountRows}, {"archive", archiveRows},
		{"etcd", etcdRows},
	} {
		t.Run(table.module, func(t *testing.T) {
			for _, r := range table.rows {
				t.Run(r.name, func(t *testing.T) { s.meets(t, r) })
			}
		})
	}
	t.Run("a service previews as changed before its package is installed", s.serviceBeforePackage)
	t.Run("the preview follows a restart through two watches", s.twoWatchHops)
	t.Run("a restart is still pending after a kill", s.pendingAfterKill)
	t.Run("a failed restart is reported and still pending", s.pendingAfterFailure)
	t.Run("each drop-in is loaded before its restart", s.eachDropIn)
	t.Run("apt's locks are waited for", s.aptLocks)
}

func (s subject) meets(t *testing.T, r row) {
	s.warning = r.warns
	s.sh(t, r.setup)
	s.write(t, r.sls)
	planned := s.dryRun(t, cmp.Or(r.planned, r.want))
	applied := s.apply(t, r.want)
	applied.says(t, r.says)
	if r.planned == "" && !r.roughChanges {
		planned.says(t, r.says)
		for i, state := range applied.States {
			if want := planned.States[i].Changes; len(want)+len(state.Changes) > 0 && !reflect.DeepEqual(want, state.Changes) {
				t.Errorf("%s: planned %v, applied %v", state.ID, want, state.Changes)
			}
		}
	}
	s.prints(t, r.probe, r.prints)
	if !strings.Contains(r.want, "failed") {
		s.dryRun(t, allOK(r.want))
		s.apply(t, allOK(r.want))
	}
}
