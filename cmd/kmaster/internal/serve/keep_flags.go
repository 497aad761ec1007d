package serve

import (
	"errors"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"kmaster/server/retention"
)

const minGrace = time.Second

// addKeepFlags binds the settings of retention to flags.
func addKeepFlags(flags *pflag.FlagSet, s *retention.Settings) {
	*s = retention.Defaults()
	flags.Var((*positive)(&s.Days), "keep-days", "keep ended jobs for this many `days`")
	flags.Var((*positive)(&s.Jobs), "keep-jobs", "keep at most this `number` of ended jobs")
	flags.Var((*positive)(&s.Results), "keep-results", "keep at most this `number` of nodes' results, in all ended jobs together")
	flags.Var((*positive)(&s.Revisions), "keep-revisions", "keep this `number` of the revisions applied last, even if nothing uses them")
	flags.Var(graceFlag{s}, "keep-grace", "prune nothing within this `duration` of its last use, whatever the other settings say")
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

type graceFlag struct{ settings *retention.Settings }

func (g graceFlag) String() string { return g.settings.Grace().String() }

func (graceFlag) Type() string { return "duration" }

func (g graceFlag) Set(text string) error {
	grace, err := time.ParseDuration(text)
	if err != nil || grace < minGrace {
		return errors.New("must be a duration of 1s or more, such as 10m")
	}
	g.settings.SetGrace(grace)
	return nil
}
