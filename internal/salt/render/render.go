// Package render gives templates what Salt gives them: grains, pillar, context variables, imports from the tree
// and the salt object with its functions.
package render

import (
	"context"
	"index/suffixarray"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// Node is what templates know of the node that they are rendered for.
type Node struct {
	Grains, Pillar *value.Dict
	Host           Host   // nil on the master, where asking about the host is an error
	Python         Python // nil on the master and in the offline commands
	// Event, if set, joins the pillar with its texts escaped; see UnescapeValue.
	Event *value.Dict
}

// ID returns the node's id grain.
func (n Node) ID() string {
	id, _ := value.AsString(n.Grains.Get("id"))
	return id
}

// Renderer renders the templates of one node in one run. As in Salt, a template that changes the grains or the
// pillar does so for those after it. It is not safe for concurrent use.
type Renderer struct {
	files       tree.Files
	node        Node
	cache       *Cache
	secretReads *value.ReadCounter
	mask        value.Mask
	globals     *value.Dict
	opts        *value.Dict

	ofPillar bool
	foreign  foreignText
	standIns map[string]bool // the texts that stand in for encrypted values
	scrubber func() *scrubber
	event    *eventRender // nil unless an event has texts that need escaping
	filter   filterHook   // set for the sake of an event

	env         funcs.Env                            // what the pure functions see
	partial     *funcs.Partial                       // nil unless renders are partial
	slsOrigins  []string                             // of the SLS files rendered for a host
	listing     []tree.File                          // every file, once something has asked
	sources     map[string]func() *suffixarray.Index // the text of each template used, by origin
	missing     string                               // the function that was last looked up in vain
	suggestions int
	nested      nesting
}

// New returns a renderer with its own copy of the node's grains and pillar. The cache may be nil.
func New(files tree.Files, node Node, cache *Cache) *Renderer {
	r := &Renderer{
		files: tree.Mapped(files, secret.Guarded), cache: cache, secretReads: &value.ReadCounter{},
		sources: map[string]func() *suffixarray.Index{}, standIns: map[string]bool{},
	}
	own := func(d *value.Dict) *value.Dict {
		if d == nil {
			return value.NewDict()
		}
		return r.secretReads.Copy(d).(*value.Dict)
	}
	meter := cache.Meter()
	meter.Spend(meter.Measure(node.Pillar).Structure)
	r.node = Node{Grains: own(node.Grains), Pillar: own(node.Pillar), Host: node.Host, Python: node.Python}
	if meter != nil {
		const maskedForms, formCost = 12, 64
		for _, text := range value.SecretTexts(r.node.Pillar) {
			meter.Spend(maskedForms * (len(text) + formCost))
		}
	}
	r.mask, r.scrubber = value.MaskOf(r.node.Pillar), lazyScrubber(node)
	for _, text := range value.StandInTexts(r.node.Pillar) {
		r.standIns[text] = true
	}
	// Formulas read these to learn how they are run. The answers are those of a masterless Salt; see also SetTest.
	r.opts = value.NewDict(
		"id", r.node.ID(), "__cli", "salt-call", "__role", "minion", "file_client", "local", "test", false,
		"saltenv", nil, "pillarenv", nil, "renderer", "jinja|yaml", "user", "root", "root_dir", "/",
		"config_dir", "/etc/salt", "cachedir", "/var/cache/salt/minion", "grains", r.node.Grains,
	)
	r.env = funcs.Env{Grains: r.node.Grains, Pillar: r.node.Pillar, Opts: r.opts, Tree: functionTree{r}}
	r.globals = value.NewDict(
		"grains", r.node.Grains, "pillar", r.node.Pillar, "opts", r.opts, "salt", &saltObject{r: r}, "saltenv", "base",
	)
	if node.Event != nil {
		r.setEvent(node, files)
	}
	return r
}

// Files returns the files that templates import from.
func (r *Renderer) Files() tree.Files { return r.files }

// Node returns the node as templates see it. Reading a secret of its pillar counts in SecretReads.
func (r *Renderer) Node() Node { return r.node }

// SecretReads grows whenever a pillar secret is read.
func (r *Renderer) SecretReads() int64 { return r.secretReads.Reads() }

// File renders a template of the tree. It and all that it imports see a copy of vars, which may be nil.
func (r *Renderer) File(ctx context.Context, file tree.File, vars *value.Dict) (string, error) {
	main, err := r.template(file)
	if err != nil {
		return "", err
	}
	out, err := r.runOrReplay(ctx, file.Origin, main, vars)
	if trace := traceOf(ctx); trace != nil && err == nil {
		trace.File(out)
	}
	return out.Text, err
}

// Text renders text as File does. Messages call it origin.
func (r *Renderer) Text(ctx context.Context, origin, text string, vars *value.Dict) (string, error) {
	if err := r.foreign.checkTemplate(text); err != nil {
		return "", err
	}
	template, err := jinja.Parse(origin, text)
	if err != nil {
		return "", err
	}
	out, err := r.runOrReplay(ctx, origin, jinja.File{Template: template}, vars)
	return out.Text, err
}

func (r *Renderer) run(ctx context.Context, main jinja.File, vars *value.Dict) (out jinja.Output, err error) {
	defer value.CatchLimit(&err)
	globals := r.globals.Copy()
	meter := r.cache.Meter()
	defer meter.Rewind(meter.Mark())
	if vars != nil {
		meter.Spend(meter.Measure(vars).Structure)
		globals.Update(r.secretReads.Copy(vars).(*value.Dict))
	}
	before, standIns := r.SecretReads(), r.StandInReads()
	loadYAML := func(text string) (value.Value, error) {
		node, err := r.cache.yaml("loaded YAML", text, codec.ParseOptions{Sensitive: r.SecretReads() > before})
		return node.Value, err
	}
	r.missing = ""
	out, err = jinja.Env{Globals: globals, Load: r.load, LoadYAML: loadYAML, Filter: r.filterHook()}.Render(ctx, main)
	if err != nil && ctx.Err() == nil {
		err = r.explain(meter.Shorten(err), r.SecretReads() > before, r.StandInReads() > standIns)
	}
	return out, err
}
