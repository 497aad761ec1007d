// Package ini has the states that edit the options and sections of INI files.
package ini

import (
	"cmp"
	"context"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// Definitions lists the ini functions.
func Definitions() []state.Definition {
	usual := file{Separator: "="}
	definitions := []state.Definition{
		{Name: "ini.options_present", Summary: "Sets options in an INI file.",
			New: func() state.Function { return &optionsPresent{file: usual} }},
		{Name: "ini.options_absent", Summary: "Removes options from an INI file.",
			New: func() state.Function { return &optionsAbsent{file: usual} }},
		{Name: "ini.sections_present", Summary: "Adds empty sections that an INI file lacks.",
			New: func() state.Function { return &sections{file: usual, change: (*document).addSection} }},
		{Name: "ini.sections_absent", Summary: "Removes whole sections from an INI file.",
			New: func() state.Function { return &sections{file: usual, change: (*document).removeSection} }},
	}
	for i := range definitions {
		definitions[i].Reach, definitions[i].Traits = state.Files, state.Traits{Subject: state.File, Writing: state.PartOfText}
	}
	return definitions
}

// file is the arguments that all the functions share.
type file struct {
	Name      string         `arg:"name" doc:"The file's absolute path."`
	Separator string         `arg:"separator" doc:"What stands between an option and its value."`
	Encoding  files.Encoding `arg:"encoding" doc:"The file's encoding, such as utf-16; by default its bytes are kept as they are."`
}

func (f file) update(ctx context.Context, env *state.Env, change func(*document) error) (state.Plan, error) {
	path, err := files.Path(ctx, env, "name", f.Name)
	if err := cmp.Or(err, edit.OneLine("separator", f.Separator)); err != nil {
		return state.Plan{}, err
	}
	return edit.FileIn(env, path, f.Encoding, func(text *edit.Text) error {
		return cmp.Or(change(parse(text, f.Separator)), context.Cause(ctx))
	})
}

func nameOf(key value.Value) string { return strings.TrimSpace(value.Str(key)) }

type optionsPresent struct {
	file
	Sections *value.Dict `arg:"sections" doc:"Each section's options; a key with a plain value is an option above the first section."`
	Strict   bool        `arg:"strict" doc:"Remove all other options from these sections, and from above the first section."`
	NoSpaces bool        `arg:"no_spaces" doc:"Write new options with no spaces around the separator."`
}

func (o *optionsPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	wanted := value.NewDict()
	if o.Sections.Len() > 0 {
		wanted.Set(topLevel, value.NewDict())
	}
	for key, v := range o.Sections.All() {
		if options, isSection := v.(*value.Dict); !isSection {
			wanted.Get(topLevel).(*value.Dict).Set(key, v)
		} else if nameOf(key) == topLevel {
			return state.Plan{}, arguments.Invalid("sections", "a section has no name")
		} else {
			wanted.Set(nameOf(key), options)
		}
	}
	return o.update(ctx, env, func(d *document) error {
		d.tight = o.NoSpaces
		for name, options := range wanted.All() {
			if err := o.fill(ctx, d, name.(string), options.(*value.Dict)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (o *optionsPresent) fill(ctx context.Context, d *document, section string, options *value.Dict) error {
	if section != topLevel {
		if err := d.addSection(section); err != nil {
			return err
		}
	}
	named := map[string]bool{}
	for key, v := range options.All() {
		if _, nested := v.(*value.Dict); nested {
			return arguments.Invalid("sections", "%s in %s is a mapping, and sections do not nest", nameOf(key), section)
		}
		named[nameOf(key)] = true
		if err := cmp.Or(context.Cause(ctx), d.set(section, nameOf(key), nameOf(v))); err != nil {
			return err
		}
	}
	if o.Strict {
		d.remove(section, func(key string) bool { return !named[key] })
	}
	return nil
}

type optionsAbsent struct {
	file
	Sections *value.Dict `arg:"sections" doc:"Each section's list of options; a key with no list is an option above the first section."`
}

func (o *optionsAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return o.update(ctx, env, func(d *document) error {
		for key, v := range o.Sections.All() {
			section := nameOf(key)
			options, isList := value.AsSequence(v)
			if mapping, isMapping := v.(*value.Dict); isMapping {
				options = mapping.Keys()
			} else if !isList && d.sections[section] != nil {
				return arguments.Invalid("sections", "%s is a section; give its options as a list", section)
			} else if !isList {
				section, options = topLevel, []value.Value{key}
			}
			named := map[string]bool{}
			for _, option := range options {
				named[nameOf(option)] = true
			}
			d.remove(section, func(key string) bool { return named[key] })
		}
		return nil
	})
}

type sections struct {
	file
	Sections []string `arg:"sections" doc:"The names of the sections."`
	change   func(d *document, section string) error
}

func (s *sections) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return s.update(ctx, env, func(d *document) error {
		for _, section := range s.Sections {
			section = strings.TrimSpace(section)
			if section == topLevel {
				return arguments.Invalid("sections", "a section has no name")
			}
			if err := s.change(d, section); err != nil {
				return err
			}
		}
		return nil
	})
}
