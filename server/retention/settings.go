// Package retention bounds what a cluster keeps. The leader has the history pruned, and each master deletes the files
// of its own that nothing refers to.
package retention

import (
	"cmp"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/blob"
	storepb "kmaster/proto/kmaster/store/v1"
)

const (
	defaultDays      = 30
	defaultJobs      = 10_000
	defaultResults   = 500_000
	defaultRevisions = 10
	defaultInterval  = time.Minute
	maxDays          = 36_500
)

// Settings say how much history stays. A zero is the default.
type Settings struct {
	Days      int // since a job ended
	Jobs      int
	Results   int           // one for each node of each job
	Revisions int           // of those applied last, beyond those in use
	Interval  time.Duration // between rounds of pruning
}

// Defaults returns the counts that a zero stands for.
func Defaults() Settings {
	return Settings{Days: defaultDays, Jobs: defaultJobs, Results: defaultResults, Revisions: defaultRevisions}
}

// SetGrace sets the interval, since the grace of a blob is counted in rounds.
func (s *Settings) SetGrace(grace time.Duration) { s.Interval = grace / blob.GraceSweeps }

// Grace is how long anything outlives its last use.
func (s Settings) Grace() time.Duration { return blob.GraceSweeps * s.interval() }

func (s Settings) interval() time.Duration { return cmp.Or(s.Interval, defaultInterval) }

func (s Settings) command() *storepb.Prune {
	return &storepb.Prune{
		Age:  durationpb.New(time.Duration(min(cmp.Or(s.Days, defaultDays), maxDays)) * 24 * time.Hour),
		Jobs: int64(cmp.Or(s.Jobs, defaultJobs)), Results: int64(cmp.Or(s.Results, defaultResults)),
		Revisions: int64(cmp.Or(s.Revisions, defaultRevisions)), Grace: durationpb.New(s.Grace()),
	}
}
