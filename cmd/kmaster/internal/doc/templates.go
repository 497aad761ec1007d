package doc

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/signature"
	"kmaster/internal/ui/cli"
)

// TemplateFunction is the description of one salt[...] function.
type TemplateFunction struct {
	Name        string            `json:"name"`
	Pillar      bool              `json:"pillar"` // it works in top and pillar files too
	Positional  []string          `json:"positional"`
	Keywords    []string          `json:"keywords"`
	Unsupported []string          `json:"unsupported"`
	NoEffect    map[string]string `json:"no_effect"`
}

// templateFunctions describes one function, those of a module, or with no topic all of them.
func templateFunctions(topic string) ([]TemplateFunction, error) {
	var found []TemplateFunction
	var known []string
	for _, name := range signature.Functions() {
		module, _, _ := strings.Cut(name, ".")
		known = append(known, name, module)
		if topic == "" || topic == module || strings.EqualFold(topic, name) {
			found = append(found, describeTemplateFunction(name))
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no template function or module %q%s", topic, suggest.Hint(topic, known))
	}
	return found, nil
}

func describeTemplateFunction(name string) TemplateFunction {
	s := signature.Of(name)
	f := TemplateFunction{name, render.IsPure(name), append([]string{}, s.Positional...), []string{}, []string{}, s.NoEffect}
	if s.AnyPositional {
		f.Positional = append(f.Positional, "*args")
	}
	for _, argument := range s.Arguments() {
		switch accepted, unsupported := s.Unsupported[argument]; {
		case unsupported && accepted != "":
			f.Unsupported = append(f.Unsupported, argument+" (other than "+accepted+")")
		case unsupported:
			f.Unsupported = append(f.Unsupported, argument)
		case s.Heeds(argument) && slices.Contains(s.Keywords, argument):
			f.Keywords = append(f.Keywords, argument)
		}
	}
	if s.AnyKeywords {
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
		for _, argument := range signature.Of(f.Name).Arguments() {
			if reason := f.NoEffect[argument]; reason != "" {
				fmt.Fprintf(&page, detail, argument+" has no effect. "+reason)
			}
		}
	}
	_, err = io.WriteString(w, page.String())
	return err
}
