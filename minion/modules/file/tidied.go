package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/re"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

type tidied struct {
	Name     string      `arg:"name" doc:"The folder's absolute path."`
	Matches  expressions `arg:"matches" doc:"Regular expressions for the start of the names to remove; by default all."`
	Exclude  expressions `arg:"exclude" doc:"Regular expressions for the names to keep."`
	FullPath bool        `arg:"full_path_match" doc:"Match the whole path, and not only the name."`
	Age      int         `arg:"age" doc:"Remove what is at least this many days old."`
	Size     byteCount   `arg:"size" doc:"Remove what has at least this size, such as 500, 10k or 1GB."`
	Time     string      `arg:"time_comparison" doc:"Which time gives the age: atime, mtime or ctime."`
	Operator string      `arg:"age_size_logical_operator" doc:"If both age and size are given: OR or AND."`
	Only     string      `arg:"age_size_only" doc:"age or size, to go by that alone."`
	Folders  bool        `arg:"rmdirs" doc:"Remove folders that match too, with what they hold."`
	Links    bool        `arg:"rmlinks" doc:"False keeps links."`
}

func newTidied() state.Function { return &tidied{Time: "atime", Operator: "OR", Links: true} }

func (t *tidied) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	root, err := files.Path(ctx, env, "name", t.Name)
	if err != nil {
		return state.Plan{}, err
	}
	t.Time, t.Operator, t.Only = strings.ToLower(t.Time), strings.ToUpper(t.Operator), strings.ToLower(t.Only)
	switch {
	case t.Time != "atime" && t.Time != "mtime" && t.Time != "ctime":
		return state.Plan{}, arguments.Invalid("time_comparison", "want atime, mtime or ctime")
	case t.Operator != "OR" && t.Operator != "AND":
		return state.Plan{}, arguments.Invalid("age_size_logical_operator", "want OR or AND")
	case t.Only != "" && t.Only != "age" && t.Only != "size":
		return state.Plan{}, arguments.Invalid("age_size_only", "want age or size")
	case t.Age < 0:
		return state.Plan{}, arguments.Invalid("age", "it is negative")
	}
	if info, err := env.Host.Stat(root); host.IsMissing(err) {
		return state.Plan{}, state.Missing("%s does not exist", root)
	} else if err != nil {
		return state.Plan{}, err
	} else if !info.IsDir() {
		return state.Plan{}, fmt.Errorf("%s is not a folder", root)
	}
	if resolved, err := env.Host.Resolve(root); err != nil || resolved == "/" {
		return state.Plan{}, errors.Join(err, arguments.Invalid("name", "refusing to tidy /"))
	}
	removed, err := t.due(ctx, env, root)
	if err != nil {
		return state.Plan{}, err
	}
	if len(removed) == 0 {
		return state.Plan{Comment: "There is nothing to remove from " + root, Unsure: env.MayCreate("files in " + root)}, nil
	}
	for _, name := range removed {
		if err := env.Host.Propose(host.Remove{Path: name}); err != nil && !host.IsMissing(err) {
			return state.Plan{}, err
		}
	}
	return state.Plan{Comment: "Tidy " + root, Changes: report.Changes{"removed": removed}}, nil
}

// due lists what is to be removed, each folder after what it holds. A folder stays if it holds something that is to be kept.
func (t *tidied) due(ctx context.Context, env *state.Env, root string) ([]string, error) {
	var matching []string
	kept, now := map[string]bool{}, time.Now()
	err := files.Walk(env.Host.View, root, func(name string, info host.Info, _ int) error {
		subject := path.Base(name)
		if t.FullPath {
			subject = name
		}
		excluded, err := t.Exclude.match(subject)
		if err != nil {
			return err
		}
		if excluded || info.IsLink() && !t.Links {
			for above := path.Dir(name); above != root && !kept[above]; above = path.Dir(above) {
				kept[above] = true
			}
			return nil
		}
		matches, err := t.Matches.match(subject)
		if (matches || t.Matches == nil) && (t.Folders || !info.IsDir()) && t.isPastLimit(info, now) {
			matching = append(matching, name)
		}
		return errors.Join(err, ctx.Err())
	})
	var due []string
	for _, name := range slices.Backward(matching) {
		if !kept[name] {
			due = append(due, name)
		}
	}
	return due, err
}

// isPastLimit leaves out a limit that is not given. In Salt that one holds for every file, so that age alone removes them all.
func (t *tidied) isPastLimit(info host.Info, now time.Time) bool {
	stamp := info.Accessed
	switch t.Time {
	case "mtime":
		stamp = info.Modified
	case "ctime":
		stamp = info.Changed
	}
	year, month, day := now.Date()
	old := t.Age == 0 || !stamp.IsZero() && stamp.Before(time.Date(year, month, day-t.Age+1, 0, 0, 0, 0, now.Location()))
	large := t.Size == 0 || info.Mode&(fs.ModeDir|fs.ModeSymlink) == 0 && info.Size >= int64(t.Size)
	switch {
	case t.Only == "age":
		return old
	case t.Only == "size":
		return large
	case t.Operator == "AND" || t.Age == 0 || t.Size == 0:
		return old && large
	}
	return old || large
}

// expressions is regular expressions for the start of a text. It is nil only if the argument is not given.
type expressions []*re.Regexp

func (e *expressions) UnmarshalValue(v value.Value) error {
	texts, err := arguments.Scalars(v)
	*e = make(expressions, len(texts))
	for i := 0; err == nil && i < len(texts); i++ {
		(*e)[i], err = re.Compile(texts[i], 0)
	}
	return err
}

func (e expressions) match(text string) (bool, error) {
	for _, expression := range e {
		if match, err := expression.Match(text); match != nil || err != nil {
			return match != nil, err
		}
	}
	return false, nil
}

// byteCount is a size in which k and KiB are 1024 bytes, and kB is 1000.
type byteCount int64

var sizeForm = regexp.MustCompile(`^(\d+(?:\.\d*)?)\s*(?:b|([kmgtp])(b|ib)?)?$`)

func (b *byteCount) UnmarshalValue(v value.Value) error {
	parts := sizeForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(value.Str(v))))
	if parts == nil {
		return errors.New("want a size such as 500, 10k or 1GB")
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	base := 1024.0
	if parts[3] == "b" {
		base = 1000
	}
	*b = byteCount(min(number*math.Pow(base, float64(strings.Index(" kmgtp", parts[2]))), 1<<62))
	return err
}
