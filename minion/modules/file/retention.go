package file

import (
	"context"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

type retention struct {
	Name   string      `arg:"name" doc:"The folder's absolute path."`
	Retain *value.Dict `arg:"retain,required" doc:"A number, or all, under any of most_recent, first_of_hour, first_of_day, first_of_week, first_of_month and first_of_year."`
	Format string      `arg:"strptime_format" doc:"How to read the time from a name, such as backup-%Y%m%d.tar; other names are left alone. By default the time is that of the last change."`
}

// periods names, for each rule, the period that a time is in.
var periods = map[string]func(time.Time) string{
	"most_recent":    func(t time.Time) string { return t.Format(time.RFC3339Nano) },
	"first_of_hour":  func(t time.Time) string { return t.Format("2006010215") },
	"first_of_day":   func(t time.Time) string { return t.Format("20060102") },
	"first_of_week":  func(t time.Time) string { return fmt.Sprint(t.ISOWeek()) },
	"first_of_month": func(t time.Time) string { return t.Format("200601") },
	"first_of_year":  func(t time.Time) string { return t.Format("2006") },
}

// dated is an entry of the folder.
type dated struct {
	name string
	at   time.Time
}

func (r *retention) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	dir, err := files.Path(ctx, env, "name", r.Name)
	if err != nil {
		return state.Plan{}, err
	}
	counts, err := r.counts()
	if err != nil {
		return state.Plan{}, err
	}
	entries, ignored, err := r.entries(env, dir)
	if err != nil {
		return state.Plan{}, err
	}
	kept := map[string]bool{}
	for rule, count := range counts {
		keepFirst(entries, periods[rule], count, kept)
	}
	var retained, deleted []string
	for _, entry := range entries {
		if kept[entry.name] {
			retained = append(retained, entry.name)
			continue
		}
		deleted = append(deleted, entry.name)
		if err := env.Host.Propose(host.Remove{Path: path.Join(dir, entry.name)}); err != nil {
			return state.Plan{}, err
		}
	}
	if len(deleted) == 0 {
		return state.Plan{Comment: dir + " has nothing to remove"}, nil
	}
	changes := report.Changes{}
	for key, names := range map[string][]string{"retained": retained, "deleted": deleted, "ignored": ignored} {
		slices.Sort(names)
		slices.Reverse(names)
		changes[key] = listOf(names)
	}
	return state.Plan{Comment: fmt.Sprintf("Remove %d of %d from %s", len(deleted), len(entries), dir), Changes: changes}, nil
}

func (r *retention) counts() (map[string]int, error) {
	if r.Retain.Len() == 0 {
		return nil, arguments.Invalid("retain", "it has no rule, so everything would be removed")
	}
	counts := map[string]int{}
	for key, v := range r.Retain.All() {
		rule := value.Str(key)
		count, err := strconv.Atoi(value.Str(v))
		switch {
		case periods[rule] == nil:
			return nil, arguments.Invalid("retain", "%s is not a rule", rule)
		case v == "all":
			count = math.MaxInt
		case err != nil || count < 0:
			return nil, arguments.Invalid("retain", "%s: want a number, or all", rule)
		case rule == "first_of_week" && count < math.MaxInt:
			count++ // Salt keeps one more, and a tree may count on that
		}
		counts[rule] = count
	}
	return counts, nil
}

// entries returns what is in the folder, oldest first, and apart from it the names that have no time.
func (r *retention) entries(env *state.Env, dir string) (entries []dated, ignored []string, err error) {
	format, err := parseTimeFormat(r.Format)
	if err != nil {
		return nil, nil, &arguments.Error{Name: "strptime_format", Err: err}
	}
	names, err := env.Host.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		info, err := env.Host.Lstat(path.Join(dir, name))
		if err != nil {
			return nil, nil, err
		}
		at, known := info.Modified, true
		if r.Format != "" {
			at, known = format.read(name)
		}
		if known {
			entries = append(entries, dated{name, at})
		} else {
			ignored = append(ignored, name)
		}
	}
	slices.SortFunc(entries, func(a, b dated) int { return a.at.Compare(b.at) })
	return entries, ignored, nil
}

// keepFirst marks the oldest entry of each of the latest periods, and any with the very same time.
func keepFirst(entries []dated, period func(time.Time) string, count int, kept map[string]bool) {
	var order []string
	first := map[string]time.Time{}
	for _, entry := range entries {
		key := period(entry.at)
		if _, seen := first[key]; !seen {
			order, first[key] = append(order, key), entry.at
		}
	}
	for _, key := range order[:max(len(order)-count, 0)] {
		delete(first, key)
	}
	for _, entry := range entries {
		if at, wanted := first[period(entry.at)]; wanted && at.Equal(entry.at) {
			kept[entry.name] = true
		}
	}
}
