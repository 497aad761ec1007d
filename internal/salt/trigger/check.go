package trigger

import (
	"context"
	"regexp"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/internal/salt/workflow"
)

// maxGuesses bounds the keys that are made up for an event's data.
const maxGuesses = 32

var dataKey = regexp.MustCompile(`[.:'"]data\b`)

// Checker finds what would keep a tree's triggers from running.
type Checker struct {
	Tree     *tree.Tree
	Settings top.Settings
	Cache    *render.Cache // may be nil
	// Example returns an event such as a trigger would get, or why none can come.
	Example func(top.Trigger) (*value.Dict, error)
}

// Check returns the problems of all triggers.
func (c Checker) Check(ctx context.Context) (problems diag.List) {
	for _, t := range c.Settings.Triggers {
		if t.Cron != "" {
			problems = append(problems, checkSchedule(t)...)
		}
		example, err := c.Example(t)
		if err != nil {
			problems = append(problems, diag.At(t.WhenPos, "the trigger %s: %w", t.Name, err))
			continue
		}
		for _, problem := range c.compile(ctx, t, example) {
			if problem.File == "" {
				problem.Pos = t.RunPos
			}
			problem.Message = "the trigger " + t.Name + " cannot run " + t.Run + ": " + problem.Message
			problems = append(problems, problem)
		}
	}
	return problems
}

func checkSchedule(t top.Trigger) diag.List {
	zone, err := LoadZone(t.Timezone)
	if err != nil {
		return diag.List{diag.At(t.TimezonePos, "the trigger %s: %w", t.Name, err)}
	}
	if _, err := ParseSchedule(t.Cron, zone); err != nil {
		return diag.List{diag.At(t.WhenPos, "the trigger %s: cron %q: %w", t.Name, t.Cron, err)}
	}
	return nil
}

// compile cannot know the data of a node's own event. It makes up each key that the workflow misses there, and from
// then on reports only what no other value would mend.
func (c Checker) compile(ctx context.Context, t top.Trigger, example *value.Dict) (certain diag.List) {
	data, _ := example.Get("data").(*value.Dict)
	readsData := data != nil && c.mayReadData(t)
	var guessed []string
	for {
		request := workflow.Request{SLS: t.Run, Event: example, Groups: c.Settings.Groups}
		_, err := workflow.Compile(ctx, c.Tree, request, c.Cache)
		class := diag.ClassOf(err)
		key, lacksKey := strings.CutPrefix(class.Subject, "dict ")
		lacksKey = lacksKey && class.Kind == diag.Undefined
		switch {
		case len(guessed) > 0 && lacksKey && data.Has(key): // another mapping lacks it
			return diag.From(err)
		case data != nil && lacksKey && len(guessed) < maxGuesses:
			guessed = append(guessed, key)
			data.Set(key, "1")
			continue
		}
		for _, problem := range diag.From(err) {
			if len(guessed) == 0 && !readsData || holdsForAnyData(problem.Class) {
				certain = append(certain, problem)
			}
		}
		return certain
	}
}

// mayReadData covers a workflow that asks for the data with a default, and so misses no key. It is false for one that
// is absent or is no Jinja, which no data would mend.
func (c Checker) mayReadData(t top.Trigger) bool {
	file, err := render.New(c.Tree.States, render.Node{}, nil).FindSLS(t.Run)
	if err != nil {
		return false
	}
	text, err := file.Text()
	if err == nil {
		_, err = jinja.Parse(file.Origin, text)
	}
	return err == nil && dataKey.MatchString(text)
}

func holdsForAnyData(class diag.Class) bool {
	switch class.Kind {
	case diag.Undefined:
		return class.Subject == "" // a variable
	case diag.UnknownArgument, diag.UnsupportedState, diag.UnsupportedArgument, diag.Unparsable, diag.Cycle:
		return true
	}
	return false
}
