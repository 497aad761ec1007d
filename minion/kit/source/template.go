package source

import (
	"context"
	"path"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// Template is the arguments that turn a source into a template.
type Template struct {
	Engine   string      `arg:"template" doc:"jinja or py renders the source as a template."`
	Defaults *value.Dict `arg:"defaults" doc:"Variables for the template."`
	Context  *value.Dict `arg:"context" doc:"Variables for the template, which win over defaults."`
	extra    *value.Dict
}

// TakeExtra implements state.ExtraTaker: as in Salt, a template sees the arguments that its state does not know.
func (t *Template) TakeExtra(extra *value.Dict) bool {
	t.extra = extra
	return t.Enabled()
}

// Enabled reports whether the source is a template.
func (t *Template) Enabled() bool { return t.Engine != "" && t.Engine != "False" }

// Render returns the source's content, rendered if it is a template and not binary. vars are the state's own variables.
func (t *Template) Render(ctx context.Context, env *state.Env, found Found, vars *value.Dict) (Found, error) {
	if !t.Enabled() {
		return found, nil
	}
	engine := strings.ToLower(strings.TrimSpace(t.Engine))
	if engine != "jinja" && engine != "py" {
		return found, arguments.Invalid("template", "%w",
			diag.Errorf(diag.UnsupportedRenderer, t.Engine, "the template engine %s is not supported; use jinja or py", t.Engine))
	}
	found, err := found.Fetched(env)
	if err != nil {
		return found, err
	}
	if binary, err := isBinary(found.Content); binary || err != nil {
		return found, err
	}
	all := value.NewDict("source", found.URL)
	if found.file != nil {
		dir := path.Dir(found.file.Path)
		dotted := strings.ReplaceAll(dir, "/", ".")
		if dir == "." {
			dotted = ""
		}
		all.Update(value.NewDict("tplfile", found.file.Path, "tpldir", dir, "tpldot", dotted))
	}
	for _, layer := range []*value.Dict{vars, t.extra, t.Defaults, t.Context} {
		all.Update(layer)
	}
	var text string
	if found.file != nil && engine == "jinja" {
		text, err = env.Renderer.File(ctx, *found.file, all)
	} else if text, err = found.Content.Read(); err == nil {
		origin := found.URL
		if strings.Contains(origin, "://") { // a path or a description would come back escaped
			origin = WithoutCredentials(origin)
		}
		if found.file != nil {
			origin = found.file.Origin
		}
		render := env.Renderer.Text
		if engine == "py" {
			render = env.Renderer.PythonTemplate
			variables := t.Defaults.Copy()
			variables.Update(t.Context)
			all.Set("context", variables)
		}
		text, err = render(ctx, origin, text, all)
	}
	return Found{URL: found.URL, Mode: found.Mode, Unchecked: found.Unchecked, Content: host.Text(text)}, err
}
