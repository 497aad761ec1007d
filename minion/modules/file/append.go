package file

import (
	"cmp"
	"context"
	"io"
	"regexp"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/re"
	"kmaster/internal/salt/value"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

// fragments is the arguments that take part of a file's text from sources.
type fragments struct {
	source.Spec
	Sources []string `arg:"sources" doc:"Several sources, all of which are used."`
	Hashes  []string `arg:"source_hashes" doc:"The checksums of sources, in the same order."`
	source.Template
}

func newFragments() fragments { return fragments{Template: source.Template{Engine: "jinja"}} }

// TakeExtra implements state.ExtraTaker. These templates get no stray arguments.
func (*fragments) TakeExtra(*value.Dict) bool { return false }

// read returns the text of each source.
func (f *fragments) read(ctx context.Context, env *state.Env, name string) ([]string, error) {
	switch {
	case len(f.Hashes) > len(f.Sources):
		return nil, arguments.Invalid("source_hashes", "it has more entries than sources; for source, give source_hash")
	case f.Hash != "" && len(f.Sources) > 0:
		return nil, arguments.Invalid("source_hash", "it cannot be combined with sources; give source_hashes")
	}
	var specs []source.Spec
	if f.Source != nil {
		if len(f.Sources) > 0 {
			return nil, arguments.Invalid("sources", "it cannot be combined with source")
		}
		specs = append(specs, f.Spec)
	}
	for i, url := range f.Sources {
		spec := f.Spec
		spec.Source = url
		if i < len(f.Hashes) {
			spec.Hash = f.Hashes[i]
		}
		specs = append(specs, spec)
	}
	texts := make([]string, len(specs))
	for i, spec := range specs {
		found, err := spec.Find(ctx, env)
		if err == nil {
			found, err = f.Render(ctx, env, found, value.NewDict("name", name))
		}
		if err == nil {
			texts[i], err = found.Content.Read()
		}
		if err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// addition is the arguments of a state that adds the texts that a file lacks.
type addition struct {
	Name     string   `arg:"name" doc:"The file's absolute path; it is created if need be."`
	Text     []string `arg:"text" doc:"A text, or a list of texts that are looked for one by one."`
	MakeDirs bool     `arg:"makedirs" doc:"Create missing parent folders."`
	fragments
}

// add proposes what change makes of the file and the texts.
func (a *addition) add(ctx context.Context, env *state.Env, change func(file string, texts []string) (string, error)) (state.Plan, error) {
	name, err := files.Path(ctx, env, "name", a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	texts, err := a.read(ctx, env, name)
	if err != nil {
		return state.Plan{}, err
	}
	switch {
	case len(texts) > 0 && strings.Join(a.Text, "") != "":
		return state.Plan{}, arguments.Invalid("text", "it cannot be combined with a source; use a state for each")
	case len(texts) > 0:
	case a.Text == nil:
		return state.Plan{}, arguments.Invalid("text", "give text, source or sources")
	default:
		texts = a.Text
	}
	changes, err := files.Edit(env, files.Spec{Path: name, MakeDirs: a.MakeDirs, CreateEmpty: true}, func(file string) (string, error) {
		edited, err := change(file, texts)
		return edited, cmp.Or(context.Cause(ctx), err)
	})
	return unsureIfCreatedEarlier(env, changes["newfile"] == nil, name)(planned(name, changes, err))
}

type appendText struct {
	addition
	IgnoreWhitespace bool `arg:"ignore_whitespace" doc:"False looks for each text as a regular expression, and not as whole lines with any spacing."`
}

func newAppend() state.Function {
	return &appendText{addition: addition{fragments: newFragments()}, IgnoreWhitespace: true}
}

func (a *appendText) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return a.add(ctx, env, func(file string, texts []string) (string, error) {
		edited := file
		for _, text := range texts {
			has, err := a.holds(ctx, file, text)
			if err != nil {
				return "", &arguments.Error{Name: "text", Err: err}
			}
			if !has && text != "" {
				edited = appendLines(edited, text)
			}
		}
		return edited, nil
	})
}

func (a *appendText) holds(ctx context.Context, file, text string) (bool, error) {
	if a.IgnoreWhitespace {
		return holdsLines(ctx, file, text)
	}
	// Salt looks only for the expression, and so appends for ever a text that does not match itself.
	if strings.Contains(plainLines(file), terminated(text, "\n")) {
		return true, nil
	}
	pattern, err := re.CompileContext(ctx, text, re.Multiline)
	if err != nil {
		return false, err
	}
	match, err := pattern.Search(file)
	return match != nil, err
}

// holdsLines reports whether text stands in file as whole lines, however its words are spaced.
func holdsLines(ctx context.Context, file, text string) (bool, error) {
	words := strings.Fields(text)
	for i, word := range words {
		words[i] = regexp.QuoteMeta(word)
	}
	pattern, err := regexp.Compile(`(?m)^\s*` + strings.Join(words, `\s*`) + `\s*$`)
	if err != nil {
		return false, err
	}
	// A search takes time in proportion to both sizes. A short one is faster on a string, which cannot be interrupted.
	const short = 1 << 24
	file = strings.TrimPrefix(file, "\ufeff")
	if int64(len(file))*int64(len(text)) < short {
		return pattern.MatchString(file), context.Cause(ctx)
	}
	return pattern.MatchReader(interruptible{strings.NewReader(file), ctx.Err}), context.Cause(ctx)
}

// interruptible is a text that ends early once stopped returns an error.
type interruptible struct {
	io.RuneReader
	stopped func() error
}

func (r interruptible) ReadRune() (rune, int, error) {
	if err := r.stopped(); err != nil {
		return 0, 0, err
	}
	return r.RuneReader.ReadRune()
}
