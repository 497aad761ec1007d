package converge

import (
	"errors"
	"path/filepath"
	"strings"

	"kmaster/internal/report"
	"kmaster/minion/engine"
	"kmaster/minion/journal"
	"kmaster/minion/ledger"
	"kmaster/minion/plan"
)

// ledgerPath gives each journal, and so each staging root, a ledger of its own.
func ledgerPath(dataDir, journalName string) string {
	return filepath.Join(dataDir, strings.Replace(journalName, "journal", "ledger", 1))
}

// journalAndLedger has both reach the disk ahead of the changes that they announce.
type journalAndLedger struct {
	*journal.Journal
	ledger *ledger.Ledger
}

func (j journalAndLedger) Sync() error { return errors.Join(j.Journal.Sync(), j.ledger.Sync()) }

// privateFolder returns the data folder as states see it, or "" if it is outside their staging root.
func privateFolder(job Job) string {
	if job.Root != "" {
		return ""
	}
	resolved, _ := filepath.EvalSymlinks(job.DataDir) // the run lock is in it
	return resolved
}

// observe has the engine tell the ledger, and any witness, what each state does.
func observe(options *engine.Options, keeper *ledger.Run, witness *plan.Witness) {
	options.Proposed, options.Footprint = keeper.Proposed, both(options.Footprint, keeper.Seek())
	if witness != nil {
		options.Proposed, options.Footprint = both(options.Proposed, witness.Proposed), both(options.Footprint, witness.Footprint)
	}
}

// both calls two functions, of which either may be nil.
func both[T any](first, second func(T)) func(T) {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return func(event T) { first(event); second(event) }
}

func (m mask) orphans(orphans []report.Orphan) {
	for i := range orphans {
		orphans[i].Path, orphans[i].State = m.Text(orphans[i].Path), m.Text(orphans[i].State)
	}
}
