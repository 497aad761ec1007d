package render

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/cloudconfig"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

const (
	defaultPipeline = "jinja|yaml"
	lineCost        = 16 // bytes in a SourceKey
)

// Source is the text of an SLS, top or data file after Jinja, ready to be parsed.
type Source struct {
	Origin    string
	Text      string
	Sensitive bool // the render read a secret
	// CloudConfig marks a #cloud-config file, which has no Jinja and is no list of states.
	CloudConfig bool

	format string // yaml or json; empty for text
	cache  *Cache
	lines  func() jinja.LineMap      // nil if Jinja did not run
	near   func(offset int) diag.Pos // likewise
	redact func(string) string
}

// Data returns a file that is plain JSON, if its name ends in .json, or else plain YAML.
func Data(file tree.File, cache *Cache) (*Source, error) {
	cache.Meter().At(diag.Pos{File: file.Origin})
	text, err := cache.text(file)
	source := &Source{Origin: file.Origin, Text: withFinalNewline(text), format: "yaml", cache: cache}
	if strings.EqualFold(path.Ext(file.Path), ".json") {
		source.format = "json"
	}
	return source, err
}

// withFinalNewline keeps a block scalar at the end of a file the same however the file was saved.
func withFinalNewline(text string) string {
	if strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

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
	source := &Source{Origin: file.Origin, Text: text, cache: r.cache, redact: r.Redact}
	useJinja := true
	switch stages := strings.Join(strings.Fields(pipeline), ""); stages {
	case "jinja":
	case "jinja|yaml", "yaml_jinja":
		source.format = "yaml"
	case "jinja|json", "json_jinja":
		source.format = "json"
	case "yaml", "json":
		source.format, useJinja = stages, false
	default:
		return nil, diag.At(diag.Pos{File: file.Origin, Line: 1},
			"the renderer %.60q is not supported; use jinja|yaml, yaml, jinja|json or json", stages).Of(diag.UnsupportedRenderer, stages)
	}
	if !useJinja || !strings.Contains(text, "{{") && !strings.Contains(text, "{%") && !strings.Contains(text, "{#") {
		return source, nil
	}
	main, err := r.parse(file, text)
	if err != nil {
		return nil, err
	}
	before := r.SecretReads()
	out, err := r.run(ctx, main, vars)
	source.Text, source.lines, source.Sensitive = out.Text, sync.OnceValue(out.LineMap), r.SecretReads() > before
	source.near = out.Near
	return source, err
}

// place is Pos for an offset, and cheap.
func (s *Source) place(offset int) diag.Pos {
	if s.near != nil {
		return cmp.Or(s.near(offset), diag.Pos{File: s.Origin})
	}
	return diag.Pos{File: s.Origin, Line: 1 + strings.Count(s.Text[:min(offset, len(s.Text))], "\n")}
}

// Meter returns that of the evaluation which the source belongs to, or nil.
func (s *Source) Meter() *budget.Meter {
	if s == nil {
		return nil
	}
	return s.cache.Meter()
}

// Pos returns the place in the user's files that produced a line of the text.
func (s *Source) Pos(line int) diag.Pos {
	if s.lines != nil && line > 0 && len(s.lines()) > 0 {
		return s.lines().At(line)
	}
	return diag.Pos{File: s.Origin, Line: line}
}

// SourceKey tells rendered files apart, for use within a Memo key.
type SourceKey struct{ origin, text, places string }

// Key is equal for sources that have the same text from the same places. Two branches of a template may well write
// the same text.
func (s *Source) Key() SourceKey {
	var places []byte
	if s.lines != nil {
		meter := s.Meter()
		file := s.Origin
		for _, pos := range s.lines() {
			meter.Spend(lineCost)
			if pos.File != file {
				meter.Spend(2 * len(pos.File))
				file, places = pos.File, strconv.AppendQuote(places, pos.File)
			}
			places = append(strconv.AppendInt(places, int64(pos.Line), 10), ' ')
		}
	}
	return SourceKey{s.Origin, s.Text, string(places)}
}

// Problem returns a problem at a line of the text. Whatever the message takes from the text must be in quotes,
// so that it can be masked if the render read a secret.
func (s *Source) Problem(line int, format string, args ...any) diag.Problem {
	problem := diag.At(s.Pos(line), format, args...)
	if s.Sensitive {
		problem = problem.Masked(s.redact)
	}
	return problem
}

// Parse parses the text with the Ordered and Secrets of opts. The result is shared and must not be changed.
// It may run while the renderer goes on to other files.
func (s *Source) Parse(opts codec.ParseOptions) (codec.YAMLNode, error) {
	meter := s.Meter()
	meter.At(diag.Pos{File: s.Origin})
	if s.format == "yaml" {
		opts.Locate, opts.Place, opts.Sensitive = s.Pos, s.place, s.Sensitive
		return s.cache.yaml(s.Origin, s.Text, opts)
	}
	return s.cache.node(parseKey{s.Text, s.format, opts.Ordered, false}, s.Sensitive, func() (codec.YAMLNode, error) {
		if strings.TrimSpace(s.Text) == "" {
			return codec.YAMLNode{}, nil
		}
		v, err := codec.ParseJSONWithin(meter, s.Origin, []byte(s.Text))
		if err == nil {
			defer meter.Rewind(meter.Mark())
			meter.Spend(meter.Measure(v).Structure * nodeFactor)
			return nodeOf(v, opts.Ordered), nil
		}
		problem := diag.From(err)[0]
		problem.Pos = s.Pos(problem.Line)
		return codec.YAMLNode{}, problem
	})
}

// nodeOf gives parsed JSON the shape of parsed YAML, without lines.
func nodeOf(v value.Value, ordered bool) codec.YAMLNode {
	node := codec.YAMLNode{Value: v}
	switch v := v.(type) {
	case *value.List:
		node.Children = slices.Grow(node.Children, len(v.Items))
		for _, item := range v.Items {
			node.Children = append(node.Children, nodeOf(item, ordered))
		}
	case *value.Dict:
		v.Ordered, node.Children = ordered, slices.Grow(node.Children, v.Len())
		for key, item := range v.All() {
			child := nodeOf(item, ordered)
			child.Key = key
			node.Children = append(node.Children, child)
		}
	}
	return node
}
