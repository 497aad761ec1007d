package cron

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/kit/edit"
	"kmaster/minion/state"
)

// identity is the arguments that find a job.
type identity struct {
	Name string `arg:"name" doc:"The command."`
	owner
	Identifier value.Value `arg:"identifier" doc:"What identifies the job when its command changes; by default the command."`
	Special    string      `arg:"special" doc:"A schedule such as @reboot or @daily, in place of the five fields."`
}

func (i *identity) job() (job, error) {
	j := job{command: strings.TrimSpace(i.Name)}
	j.identifier = j.command
	if i.Identifier != nil && i.Identifier != false {
		text, err := arguments.Scalar(i.Identifier)
		if err != nil {
			return j, &arguments.Error{Name: "identifier", Err: err}
		}
		j.identifier = strings.TrimSpace(text)
	}
	if j.command == "" {
		return j, arguments.Invalid("name", "the command is empty")
	}
	if i.Special != "" {
		j.schedule = []string{strings.ToLower(strings.TrimSpace(i.Special))}
		if !slices.Contains(specials, j.schedule[0]) {
			return j, arguments.Invalid("special", "%q is not one of %s", i.Special, strings.Join(specials, ", "))
		}
	}
	return j, cmp.Or(edit.OneLine("name", j.command), edit.OneLine("identifier", j.identifier))
}

// is reports whether an existing job is the wanted one. One with no identifier is known by its command.
func (j job) is(want job) bool {
	if j.identifier == "" {
		return j.command == want.command
	}
	return j.identifier == want.identifier
}

type present struct {
	identity
	Minute    string  `arg:"minute" doc:"The minute field; random or LOW:HIGH picks a value that then stays."`
	Hour      string  `arg:"hour" doc:"The hour field, likewise."`
	DayMonth  string  `arg:"daymonth" doc:"The day of the month, likewise."`
	Month     string  `arg:"month" doc:"The month, likewise."`
	DayWeek   string  `arg:"dayweek" doc:"The day of the week, likewise."`
	Comment   *string `arg:"comment" doc:"A comment above the job; by default an existing one stays."`
	Commented bool    `arg:"commented" doc:"Keep the job in the crontab, but disabled."`
}

func (p *present) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	want, err := p.job()
	if err != nil {
		return state.Plan{}, err
	}
	want.commented = p.Commented
	if p.Comment != nil {
		want.comment = plainComment(*p.Comment)
		if strings.ContainsAny(want.comment, "\r\x00") || strings.Contains(want.comment, identifierTag) {
			return state.Plan{}, arguments.Invalid("comment", "a comment must not hold a carriage return, a NUL or %s", identifierTag)
		}
	}
	var times []timing
	if !want.isSpecial() {
		times, err = parseTimes(p.Minute, p.Hour, p.DayMonth, p.Month, p.DayWeek)
		if err != nil {
			return state.Plan{}, err
		}
	}
	seed := value.Str(env.Renderer.Node().Grains.Get("id")) + "\n" + cmp.Or(want.identifier, want.command)
	return p.editTab(ctx, env, want.command, func(t *tab) {
		var old job
		i := slices.IndexFunc(t.jobs, func(j job) bool { return j.identifier != "" && j.is(want) })
		if i < 0 {
			i = slices.IndexFunc(t.jobs, func(j job) bool { return j.is(want) })
		}
		if i >= 0 {
			old = t.jobs[i]
		}
		if times != nil {
			want.schedule = schedule(times, old.schedule, seed)
		}
		if i < 0 {
			t.add(func(j job) bool { return j.isSpecial() && !want.isSpecial() }, append(want.heading(), want.line())...)
			return
		}
		if p.Comment == nil {
			want.comment = old.comment
		}
		t.replace(old, want)
	})
}

func (t *tab) replace(old, want job) {
	if old.line() != want.line() {
		t.Lines[old.at].Text = want.line()
	}
	if old.identifier != want.identifier || old.comment != want.comment {
		t.drop(old.above...)
		t.Insert(old.at, want.heading()...)
	}
}

type absent struct{ identity }

func (a *absent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	want, err := a.job()
	if err != nil {
		return state.Plan{}, err
	}
	return a.prune(ctx, env, want.command, func(t *tab) {
		for _, j := range t.jobs {
			if j.is(want) && (!want.isSpecial() || slices.Equal(j.schedule, want.schedule)) {
				t.drop(append(j.above, j.at)...)
			}
		}
	})
}
