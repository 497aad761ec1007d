package file

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

type managed struct {
	destination
	source.Spec
	source.Signatures
	source.Template
	Contents        value.Value `arg:"contents" doc:"The text, or a list of lines."`
	ContentsPillar  []string    `arg:"contents_pillar" doc:"The pillar key that holds the text, or a list of keys."`
	ContentsGrains  []string    `arg:"contents_grains" doc:"The grain that holds the text, or a list of grains."`
	ContentsNewline bool        `arg:"contents_newline" doc:"False ends the contents without a newline."`
	Delimiter       string      `arg:"contents_delimiter" doc:"What separates the parts of a pillar or grain key."`
	AllowEmpty      bool        `arg:"allow_empty" doc:"False refuses empty contents."`
	Replace         bool        `arg:"replace" doc:"False leaves the content of an existing file alone."`
	FollowSymlinks  bool        `arg:"follow_symlinks" doc:"False replaces a link, instead of writing to where it leads."`
	KeepSource      bool        `arg:"keep_source" doc:"False keeps no copy of a download in the minion's cache."`
	ETag            bool        `arg:"use_etag" doc:"Allow a download with no checksum, and fetch it again only if the server's ETag has changed."`
	Attrs           attrs       `arg:"attrs" doc:"The attributes that chattr sets, such as i. Any other is removed."`
	VerifySSL       bool        `arg:"verify_ssl" doc:"False accepts any certificate from the server of a download."`
}

func newManaged() state.Function {
	return &managed{
		destination: newDestination(), ContentsNewline: true, Delimiter: ":", AllowEmpty: true, Replace: true, FollowSymlinks: true,
		KeepSource: true, VerifySSL: true,
	}
}

func (m *managed) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	spec, err := m.spec(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	if m.Asked() && !value.Truth(m.Source) {
		return state.Plan{}, arguments.Invalid("signature", "only a source can be signed")
	}
	plan, err := m.planFile(ctx, env, spec)
	if err != nil || !m.Attrs.given || !m.FollowSymlinks && isLink(env, spec.Path) {
		return plan, err
	}
	return m.Attrs.extend(ctx, env, spec.Path, plan)
}

func (m *managed) planFile(ctx context.Context, env *state.Env, spec files.Spec) (state.Plan, error) {
	given := 0
	for _, isGiven := range []bool{value.Truth(m.Source), m.Contents != nil, m.ContentsPillar != nil, m.ContentsGrains != nil} {
		if isGiven {
			given++
		}
	}
	if given > 1 {
		return state.Plan{}, arguments.Invalid("contents", "give only one of source, contents, contents_pillar and contents_grains")
	}
	_, err := env.Host.Stat(spec.Path)
	exists := err == nil
	if !exists && !host.IsMissing(err) && m.FollowSymlinks {
		return state.Plan{}, err
	}
	if !exists && !m.Create {
		return notCreated(env, spec.Path), nil
	}
	if given == 0 || (exists && !m.Replace) {
		if !m.FollowSymlinks && isLink(env, spec.Path) {
			if m.Mode.Given {
				env.Note("A link has no mode, and follow_symlinks is False")
			}
			changes := report.Changes{}
			err := setBelow(env, spec.Path, false, spec.Owner, spec.Mode, changes)
			return planned(spec.Path, changes, err)
		}
		changes, err := files.PutUnless(env, spec, host.Text(""), func(host.Content) (bool, error) { return true, nil })
		return unsureIfCreatedEarlier(env, exists, spec.Path)(planned(spec.Path, changes, err))
	}
	spec.NoFollow = !m.FollowSymlinks
	found, err := m.content(ctx, env, spec)
	if err == nil {
		found, err = m.encoded(env, found, m.Enabled() || !value.Truth(m.Source))
	}
	if err != nil {
		return state.Plan{}, err
	}
	if m.Mode.Keep {
		spec.Mode = files.Mode(found.Mode)
	}
	return unsureIfCreatedEarlier(env, exists || m.Replace, spec.Path)(m.write(ctx, env, spec, found))
}

// unsureIfCreatedEarlier marks a plan that creates a file only because nothing else has yet.
func unsureIfCreatedEarlier(env *state.Env, certain bool, path string) func(state.Plan, error) (state.Plan, error) {
	return func(plan state.Plan, err error) (state.Plan, error) {
		if !certain && plan.Unsure == "" {
			plan.Unsure = env.MayCreate(path)
		}
		return plan, err
	}
}

func (m *managed) content(ctx context.Context, env *state.Env, spec files.Spec) (source.Found, error) {
	vars := templateVars(m.Name, m.Ownership, m.Mode)
	if gathered := accumulator(env, spec.Path); gathered != nil {
		vars.Set("accumulator", gathered)
	}
	if value.Truth(m.Source) {
		m.Target, m.Transfer = spec.Path, source.Transfer{UseETag: m.ETag, Insecure: !m.VerifySSL, Forget: !m.KeepSource}
		m.Signed = m.Signatures
		found, err := m.Find(ctx, env)
		if err != nil {
			return found, err
		}
		if m.Enabled() && found.Path != "" && overwrites(env, spec, found.Path) {
			return found, arguments.Invalid("source", "it is the same file as the name, so the template would be replaced by its output")
		}
		return m.Render(ctx, env, found, vars)
	}
	if m.Mode.Keep {
		return source.Found{}, arguments.Invalid("mode", "keep needs a source")
	}
	text, err := m.inline(env)
	if err != nil {
		return source.Found{}, err
	}
	if m.Enabled() && !utf8.ValidString(text) {
		return source.Found{}, arguments.Invalid("template", "the contents are binary, and cannot be a template")
	}
	return m.Render(ctx, env, source.Found{URL: "the contents of " + m.Name, Content: host.Text(text)}, vars)
}

func overwrites(env *state.Env, spec files.Spec, name string) bool {
	if spec.NoFollow && isLink(env, spec.Path) {
		return path.Clean(name) == spec.Path
	}
	from, fromErr := env.Host.Resolve(name)
	to, toErr := env.Host.Resolve(spec.Path)
	return fromErr == nil && toErr == nil && from == to
}

func templateVars(name string, owner files.Ownership, mode state.Mode) *value.Dict {
	vars := value.NewDict("name", name, "user", orNone(owner.User), "group", orNone(owner.Group), "mode", nil, "attrs", nil)
	if mode.Given {
		vars.Set("mode", state.Octal(mode.Bits))
	}
	return vars
}

func orNone(text string) value.Value {
	if text == "" {
		return nil
	}
	return text
}

// inline returns the text that contents, contents_pillar or contents_grains gives.
func (m *managed) inline(env *state.Env) (string, error) {
	argument, keys, data := "contents", m.ContentsPillar, env.Renderer.Node().Pillar
	contents := m.Contents
	if contents == nil {
		argument = "contents_pillar"
		if m.ContentsGrains != nil {
			argument, keys, data = "contents_grains", m.ContentsGrains, env.Renderer.Node().Grains
		}
		parts := value.NewList()
		for _, key := range keys {
			part, found := value.Traverse(data, key, m.Delimiter)
			if !found || part == nil {
				return "", arguments.Invalid(argument, "%s is not set", key)
			}
			parts.Items = append(parts.Items, arguments.OneOrMany(part)...)
		}
		contents = parts
	}
	lines, err := arguments.Scalars(contents)
	if err != nil {
		return "", &arguments.Error{Name: argument, Err: fmt.Errorf("%w; for data, use file.serialize", err)}
	}
	if len(lines) == 0 {
		return "", arguments.Invalid(argument, "the list is empty; for an empty file, give ''")
	}
	if !m.AllowEmpty && strings.Join(lines, "") == "" {
		return "", &arguments.Error{Name: argument, Err: errors.New("the text is empty, and allow_empty is False")}
	}
	if data := strings.Join(lines, ""); !utf8.ValidString(data) {
		return data, nil // binary data has no lines
	}
	if len(keys) > 1 { // unlike the items of contents, these keep their blank lines
		lines = []string{strings.Join(lines, "\n")}
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(terminated(line, "\n"))
	}
	if !m.ContentsNewline {
		return strings.TrimRight(text.String(), "\n"), nil
	}
	return text.String(), nil
}

// KeepsText implements state.TextKeeper.
func (m *managed) KeepsText() bool { return !m.Replace }
