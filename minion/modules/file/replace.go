package file

import (
	"context"
	"regexp"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/re"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

type replace struct {
	editing
	Pattern          string      `arg:"pattern,required" doc:"A Python regular expression."`
	Repl             string      `arg:"repl,required" doc:"The replacement, in which \\1 and \\g<name> stand for groups."`
	Count            int         `arg:"count" doc:"How many matches to replace; 0 is all."`
	Flags            regexpFlags `arg:"flags" doc:"A list of IGNORECASE, MULTILINE, DOTALL and VERBOSE, or their sum; by default MULTILINE."`
	Append           bool        `arg:"append_if_not_found" doc:"Add the replacement at the end if nothing matches."`
	Prepend          bool        `arg:"prepend_if_not_found" doc:"Add the replacement at the start if nothing matches."`
	NotFoundContent  *string     `arg:"not_found_content" doc:"What to add instead of the replacement."`
	IgnoreIfMissing  bool        `arg:"ignore_if_missing" doc:"Succeed if the file does not exist."`
	BackslashLiteral bool        `arg:"backslash_literal" doc:"Take backslashes in the replacement as they are."`
}

func newReplace() state.Function {
	return &replace{editing: newEditing(), Flags: regexpFlags(re.Multiline)}
}

func (r *replace) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if r.Append && r.Prepend {
		return state.Plan{}, arguments.Invalid("append_if_not_found", "it cannot be combined with prepend_if_not_found")
	}
	pattern, err := re.CompileContext(ctx, r.Pattern, re.Flags(r.Flags))
	if err != nil {
		return state.Plan{}, &arguments.Error{Name: "pattern", Err: err}
	}
	replacement, addition := r.Repl, r.Repl
	if r.BackslashLiteral {
		replacement = strings.ReplaceAll(replacement, `\`, `\\`)
	}
	if r.NotFoundContent != nil {
		addition = *r.NotFoundContent
	}
	change := func(text string) (string, error) {
		edited, matches, err := pattern.Sub(text, replacement, r.Count)
		switch {
		case err != nil:
			return "", &arguments.Error{Name: "repl", Err: err}
		case matches > 0 || (!r.Append && !r.Prepend):
			return edited, nil
		case strings.Contains("\n"+plainLines(text), "\n"+terminated(addition, "\n")):
			return text, nil // added by an earlier run, though the pattern does not match it
		case r.Prepend:
			return prependLines(text, addition+"\n"), nil
		}
		return appendLines(text, addition+"\n"), nil
	}
	if !carriageReturn.MatchString(r.Pattern + " " + r.Repl) {
		change = acrossCRLF(change)
	}
	return r.edit(ctx, env, r.IgnoreIfMissing, change)
}

// carriageReturn finds the spellings of one, with which a state shows that it deals with line ends itself.
var carriageReturn = regexp.MustCompile(`\r|\\(r|x0[dD]|015)`)

// acrossCRLF lets change see LF where all the lines of a text end in CRLF: $ would not match before the CR, and .* would eat it.
func acrossCRLF(change func(string) (string, error)) func(string) (string, error) {
	return func(text string) (string, error) {
		if ends := strings.Count(text, "\r\n"); ends == 0 || ends != strings.Count(text, "\n") {
			return change(text)
		}
		edited, err := change(strings.ReplaceAll(text, "\r\n", "\n"))
		return strings.ReplaceAll(edited, "\n", "\r\n"), err
	}
}

type regexpFlags re.Flags

func (f *regexpFlags) UnmarshalValue(v value.Value) error {
	names, err := arguments.Scalars(v)
	if err != nil {
		return err
	}
	flags, err := re.ParseFlags(names)
	*f = regexpFlags(flags)
	return err
}
