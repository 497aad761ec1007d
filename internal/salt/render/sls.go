package render

import (
	"context"
	"path"
	"strings"
	"sync"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/cloudconfig"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

const defaultPipeline = "jinja|yaml"

// SLS renders the file of the SLS called name, with Salt's context variables and vars, which may be nil.
func (r *Renderer) SLS(ctx context.Context, name string, file tree.File, vars *value.Dict) (*Source, error) {
	r.cache.Meter().At(diag.Pos{File: file.Origin})
	text, err := r.cache.text(file)
	if err != nil {
		return nil, err
	}
	if cloudconfig.Is(text) {
		source := &Source{Origin: file.Origin, Text: withFinalNewline(text), CloudConfig: true, format: "yaml", cache: r.cache}
		r.noteSLS(ctx, source)
		return source, nil
	}
	dir := path.Dir(file.Path)
	all := vars.Copy()
	all.Update(value.NewDict(
		"sls", name, "tplpath", file.Origin, "tplfile", file.Path, "tpldir", dir, "tpldot", dotted(dir, "."),
		"slspath", dotted(dir, "/"), "slsdotpath", dotted(dir, "."), "slscolonpath", dotted(dir, ":"), "sls_path", dotted(dir, "_"),
	))
	source, err := r.expand(ctx, file, withFinalNewline(text), defaultPipeline, all)
	if r.event != nil {
		err = r.event.check(ctx, name, file, vars, source, err)
	}
	if err == nil {
		err = r.foreign.checkSource(source)
	}
	if err == nil && source.format == "" {
		return nil, diag.At(diag.Pos{File: file.Origin, Line: 1}, "the renderer line must end in yaml or json")
	}
	if err == nil {
		r.noteSLS(ctx, source)
	}
	return source, err
}

// expand runs the Jinja stage of the renderers that a #! line names, or else of pipeline.
func (r *Renderer) expand(ctx context.Context, file tree.File, text, pipeline string, vars *value.Dict) (*Source, error) {
	if strings.HasPrefix(text, "#!") && !strings.HasPrefix(text, "#!/") {
		pipeline, text, _ = strings.Cut(text[2:], "\n")
		text = "\n" + text
	}
	source := &Source{Origin: file.Origin, Text: text, cache: r.cache, redact: r.ScrubMessage}
	if others, had := withoutGPG(pipeline); had && r.ofPillar {
		if source.GPG, pipeline = true, others; others == "" {
			return source, nil
		}
	} else if had {
		stages := strings.Join(strings.Fields(pipeline), "")
		return nil, diag.At(diag.Pos{File: file.Origin, Line: 1}, "the renderer %.60q is not supported here, as only a master decrypts; "+
			"move the PGP messages to the pillar", stages).Of(diag.UnsupportedRenderer, stages)
	}
	useJinja := true
	switch stages := strings.Join(strings.Fields(pipeline), ""); stages {
	case "jinja":
	case "jinja|yaml", "yaml_jinja":
		source.format = "yaml"
	case "jinja|json", "json_jinja":
		source.format = "json"
	case "yaml", "json":
		source.format, useJinja = stages, false
	case "py", "jinja|py":
		if err := r.refusePython(file.Origin); err != nil {
			return nil, err
		}
		source.format, useJinja = "py", stages != "py"
	default:
		return nil, diag.At(diag.Pos{File: file.Origin, Line: 1},
			"the renderer %.60q is not supported; use jinja|yaml, yaml, jinja|json, json or py", stages).Of(diag.UnsupportedRenderer, stages)
	}
	var err error
	if useJinja && (strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")) {
		source, err = r.expandJinja(ctx, file, source, vars)
	}
	if err == nil && source.format == "py" {
		return r.expandPython(ctx, source, vars)
	}
	return source, err
}

func (r *Renderer) expandJinja(ctx context.Context, file tree.File, source *Source, vars *value.Dict) (*Source, error) {
	main, err := r.parse(file, source.Text)
	if err != nil {
		return nil, err
	}
	before := r.SecretReads()
	out, err := r.run(ctx, main, vars)
	source.Text, source.lines, source.Sensitive = out.Text, sync.OnceValue(out.LineMap), r.SecretReads() > before
	source.near = out.Near
	return source, err
}
