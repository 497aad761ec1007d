// Package debconf has the state that answers the questions of Debian packages in advance.
package debconf

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// Definitions lists the debconf functions.
func Definitions() []state.Definition {
	return []state.Definition{{
		Name: "debconf.set", Summary: "Answers a Debian package's questions.", New: func() state.Function { return &set{} },
		Traits: state.Traits{IgnoresUnknown: true},
	}}
}

const program = "debconf-set-selections"

var kinds = []string{"boolean", "error", "multiselect", "note", "password", "select", "string", "text", "title"}

type set struct {
	Name string      `arg:"name" doc:"The package."`
	Data *value.Dict `arg:"data,required" doc:"For each question, a mapping of its type and value."`
}

// answerKey is the key of the fact that predicts the answer to a question.
type answerKey string

func (s *set) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	if err := cmp.Or(edit.Word("name", s.Name), tool.Require(program)); err != nil {
		return state.Plan{}, err
	}
	stored, err := storedAnswers(env.Host.View)
	if err != nil {
		return state.Plan{}, err
	}
	changes, answers, selections := report.Changes{}, map[string]string{}, ""
	for key, given := range s.Data.All() {
		question := value.Str(key)
		kind, want, err := parseAnswer(question, given)
		if err != nil {
			return state.Plan{}, err
		}
		old, answered := host.Fact[string](env.Host.View, answerKey(question))
		if !answered {
			old, answered = stored[question]
		}
		if answered && old == want {
			continue
		}
		changes[question], answers[question] = want, want
		if kind == "password" {
			changes[question] = "(password hidden)"
		}
		selections += s.Name + " " + question + " " + kind + " " + want + "\n"
	}
	if selections == "" {
		return state.Plan{Comment: "The questions of " + s.Name + " have these answers"}, nil
	}
	action := tool.Action(process.Command{Argv: []string{program}, Stdin: selections})
	action.Predict = func(facts host.Facts) {
		for question, answer := range answers {
			facts.Assume(answerKey(question), answer)
		}
	}
	env.Host.Act(action)
	return state.Plan{Comment: "Answer the questions of " + s.Name, Changes: changes}, nil
}

func parseAnswer(question string, given value.Value) (kind, answer string, err error) {
	fields, isMapping := given.(*value.Dict)
	if !isMapping || !fields.Has("value") || !slices.Contains(kinds, value.Str(fields.Get("type"))) {
		return "", "", arguments.Invalid("data", "%s needs a value, and a type out of %s", question, strings.Join(kinds, ", "))
	}
	texts, err := arguments.Scalars(fields.Get("value"))
	if err != nil {
		return "", "", &arguments.Error{Name: "data", Err: err}
	}
	kind, answer = value.Str(fields.Get("type")), strings.TrimSpace(strings.Join(texts, ", "))
	if kind == "boolean" {
		switch strings.ToLower(answer) {
		case "true", "yes", "1":
			answer = "true"
		case "false", "no", "0", "":
			answer = "false"
		default:
			return "", "", arguments.Invalid("data", "the value of %s must be true or false", question)
		}
	}
	if strings.HasSuffix(answer, `\`) {
		return "", "", arguments.Invalid("data", "the value of %s ends with a backslash, which would join it to the next", question)
	}
	return kind, answer, cmp.Or(edit.Word("data", question), edit.OneLine("data", answer))
}

// storedAnswers reads debconf's files, as the programs that every system has either hide passwords or write.
func storedAnswers(view host.View) (map[string]string, error) {
	answers := map[string]string{}
	for _, name := range []string{"/var/cache/debconf/config.dat", "/var/cache/debconf/passwords.dat"} {
		text, err := view.ReadFile(name)
		if err != nil && !host.IsMissing(err) {
			return nil, err
		}
		question := ""
		for line := range strings.Lines(text) {
			switch field, content, _ := strings.Cut(line, ":"); field {
			case "Name":
				question = strings.TrimSpace(content)
			case "Value":
				answers[question] = strings.TrimSpace(content)
			}
		}
	}
	return answers, nil
}
