// Package retention bounds what a cluster keeps. The leader has the history pruned, and each master deletes the files
// of its own that nothing refers to.
package retention

import (
	"cmp"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/pflag"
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
	minGrace         = time.Second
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

// AddFlags binds the settings to flags.
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	*s = Settings{Days: defaultDays, Jobs: defaultJobs, Results: defaultResults, Revisions: defaultRevisions}
	flags.Var((*positive)(&s.Days), "keep-days", "keep ended jobs for this many `days`")
	flags.Var((*positive)(&s.Jobs), "keep-jobs", "keep at most this `number` of ended jobs")
	flags.Var((*positive)(&s.Results), "keep-results", "keep at most this `number` of nodes' results, in all ended jobs together")
	flags.Var((*positive)(&s.Revisions), "keep-revisions", "keep this `number` of the revisions applied last, even if nothing uses them")
	flags.Var(graceFlag{s}, "keep-grace", "prune nothing within this `duration` of its last use, whatever the other settings say")
}

// Grace is how long anything outlives its last use.
func (s Settings) Grace() time.Duration { return blob.Reprieve * s.interval() }

func (s Settings) interval() time.Duration { return cmp.Or(s.Interval, defaultInterval) }

func (s Settings) command() *storepb.Prune {
	return &storepb.Prune{
		Age:  durationpb.New(time.Duration(min(cmp.Or(s.Days, defaultDays), maxDays)) * 24 * time.Hour),
		Jobs: int64(cmp.Or(s.Jobs, defaultJobs)), Results: int64(cmp.Or(s.Results, defaultResults)),
		Revisions: int64(cmp.Or(s.Revisions, defaultRevisions)), Grace: durationpb.New(s.Grace()),
	}
}

// positive refuses 0, which could be meant as "nothing" or as "no limit".
type positive int

func (p *positive) String() string { return strconv.Itoa(int(*p)) }

func (*positive) Type() string { return "int" }

func (p *positive) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("must be a whole number, 1 or more")
	}
	*p = positive(n)
	return nil
}

// graceFlag sets the interval, since a blob's reprieve is counted in rounds.
type graceFlag struct{ settings *Settings }

func (g graceFlag) String() string { return g.settings.Grace().String() }

func (graceFlag) Type() string { return "duration" }

func (g graceFlag) Set(text string) error {
	grace, err := time.ParseDuration(text)
	if err != nil || grace < minGrace {
		return errors.New("must be a duration of 1s or more, such as 10m")
	}
	g.settings.Interval = grace / blob.Reprieve
	return nil
}
