package doc

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/ui/cli"
	"kmaster/minion/modules"
)

// TemplateFunction is the description of one salt[...] function.
type TemplateFunction struct {
	Name        string            `json:"name"`
	Pillar      bool              `json:"pillar"` // it works in top and pillar files too
	Positional  []string          `json:"positional"`
	Keywords    []string          `json:"keywords"`
	Unsupported []string          `json:"unsupported"`
	NoEffect    map[string]string `json:"no_effect"`

	noEffectOrder []string // the keys of NoEffect, as the function takes them
}

// templateFunctions describes one function, those of a module, or with no topic all of them.
func templateFunctions(topic string) ([]TemplateFunction, error) {
	var found []TemplateFunction
	var known []string
	functions := modules.Functions().InTemplates()
	for _, name := range functions.Names() {
		module, _, _ := strings.Cut(name, ".")
		known = append(known, name, module)
		if topic == "" || topic == module || strings.EqualFold(topic, name) {
			found = append(found, describeTemplateFunction(functions.Lookup(name)))
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no template function or module %q%s", topic, suggest.DidYouMean(topic, known))
	}
	return found, nil
}

func describeTemplateFunction(d *funcs.Definition) TemplateFunction {
	s := d.Signature()
	f := TemplateFunction{
		Name: d.Name, Pillar: d.Effect == funcs.Pure, Positional: s.Names()[:s.Positional],
		Keywords: []string{}, NoEffect: map[string]string{},
	}
	if s.AnyPositional() {
		f.Positional = append(f.Positional, "*args")
	}
	var unsupported []string
	for at, p := range s.Parameters {
		switch {
		case p.Unsupported:
			unsupported = append(unsupported, strings.TrimSuffix(p.Name+"="+p.Accepts, "="))
		case !p.Used():
			f.NoEffect[p.Name], f.noEffectOrder = p.NoEffect, append(f.noEffectOrder, p.Name)
		case at >= s.Positional:
			f.Keywords = append(f.Keywords, p.Name)
		}
	}
	f.Unsupported = describeUnsupported(unsupported)
	if s.AnyKeywords() {
		f.Keywords = append(f.Keywords, "**kwargs")
	}
	return f
}

// writeTemplateFunctions prints what doc --templates shows.
func writeTemplateFunctions(w io.Writer, topic, format string) error {
	functions, err := templateFunctions(topic)
	if err != nil {
		return err
	}
	if format == "json" {
		return cli.WriteJSON(w, functions)
	}
	heading, detail := "%s(%s)\n", "  %s\n"
	if format == "markdown" {
		heading, detail = "- `%s(%s)`\n", "  - %s\n"
	}
	var page strings.Builder
	for _, f := range functions {
		parameters := slices.Clone(f.Positional)
		if len(f.Keywords) > 0 && !slices.Contains(parameters, "*args") {
			parameters = append(parameters, "*")
		}
		fmt.Fprintf(&page, heading, f.Name, strings.Join(append(parameters, f.Keywords...), ", "))
		if !f.Pillar {
			fmt.Fprintf(&page, detail, "Not in top and pillar files.")
		}
		if len(f.Unsupported) > 0 {
			fmt.Fprintf(&page, detail, "Not supported: "+strings.Join(f.Unsupported, ", ")+".")
		}
		for _, argument := range f.noEffectOrder {
			fmt.Fprintf(&page, detail, argument+" has no effect. "+f.NoEffect[argument])
		}
	}
	_, err = io.WriteString(w, page.String())
	return err
}
