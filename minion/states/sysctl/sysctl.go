// Package sysctl holds the state function for kernel parameters.
package sysctl

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/report"
	"kmaster/internal/value"
	"kmaster/minion/files"
	"kmaster/minion/host"
	"kmaster/minion/internal/edit"
	"kmaster/minion/state"
	"kmaster/minion/states/kmod"
)

// Definitions lists the package's functions.
func Definitions() []state.Definition {
	return []state.Definition{{
		Name: "sysctl.present", Summary: "Sets a kernel parameter, now and at every boot.", Reach: state.FilesAndSystem,
		New: func() state.Function { return &present{Config: "/etc/sysctl.d/99-salt.conf"} },
	}}
}

type present struct {
	Name   string  `arg:"name,required" doc:"The parameter, such as net.ipv4.ip_forward."`
	Value  setting `arg:"value,required" doc:"Its value; the spacing between words does not matter."`
	Config string  `arg:"config" doc:"The file that sets it at boot."`
}

// setting is a value with single spaces between its words.
type setting string

// UnmarshalValue implements state.Unmarshaler.
func (s *setting) UnmarshalValue(v value.Value) error {
	text, err := state.Scalar(v)
	if _, isBool := v.(bool); isBool {
		return errors.New("the kernel takes 1 or 0, not True or False")
	}
	*s = normalize(text)
	return err
}

func normalize(text string) setting { return setting(strings.Join(strings.Fields(text), " ")) }

// liveKey is the key of the fact that predicts the value at a path.
type liveKey string

var validName = regexp.MustCompile(`^\w[\w-]*([./][\w@:+-]+)+$`)

// Path returns the file of a parameter. As in sysctl.d, if the first separator is a dot, a slash stands for a dot within an element.
func Path(name string) string {
	if at := strings.IndexAny(name, "./"); at >= 0 && name[at] == '.' {
		name = strings.NewReplacer(".", "/", "/", ".").Replace(name)
	}
	return "/proc/sys/" + name
}

func (p *present) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	name := strings.TrimSpace(p.Name)
	if !validName.MatchString(name) {
		return state.Plan{}, state.Invalid("name", "%q is not the name of a kernel parameter", p.Name)
	}
	config, err := files.Absolute("config", p.Config)
	if err != nil {
		return state.Plan{}, err
	}
	// The kernel goes first, so that a value it refuses never reaches the file.
	differs := false
	if env.Host.Staged() {
		env.Note("The running kernel is left alone in a staging root")
	} else if differs, err = p.planLive(env, name); err != nil {
		return state.Plan{}, err
	}
	edited, err := edit.Lines(env, files.Spec{Path: config, MakeDirs: true}, func(text *edit.Text) error {
		persist(text, name, p.Value)
		return nil
	})
	if !differs && len(edited) == 0 {
		return state.Plan{Comment: fmt.Sprintf("%s is %s", name, p.Value)}, err
	}
	return state.Plan{Comment: fmt.Sprintf("Set %s to %s", name, p.Value), Changes: report.Changes{name: string(p.Value)}}, err
}

func (p *present) planLive(env *state.Env, name string) (differs bool, err error) {
	at := Path(name)
	now, predicted := host.Fact[setting](env.Host.View, liveKey(at))
	if !predicted {
		now, err = read(env.Host.View, at)
	}
	switch {
	case host.IsMissing(err) && !kmod.Awaited(env.Host.View):
		return false, state.Missing("the kernel has no parameter %s; is its module loaded?", name)
	case err != nil && !host.IsMissing(err):
		return false, err
	case err == nil && same(now, p.Value):
		return false, nil
	}
	env.Host.Act(host.Action{
		Predict: func(facts host.Facts) { facts.Assume(liveKey(at), p.Value) },
		Undo: func(_ context.Context, live *host.Live) ([]host.Inverse, error) {
			was, err := read(live.View, at)
			return []host.Inverse{{Kind: host.KernelParameter, Name: at, Was: string(was)}}, err
		},
		Run: func(_ context.Context, live *host.Live) (host.Outcome, error) {
			if err := os.WriteFile(at, []byte(p.Value+"\n"), 0); err != nil {
				return host.Outcome{Unchanged: true}, fmt.Errorf("cannot set %s to %s: %w", name, p.Value, errors.Unwrap(err))
			}
			now, err := read(live.View, at)
			if err == nil && !same(now, p.Value) {
				err = fmt.Errorf("%s was set to %s, but the kernel made that %s", name, p.Value, now)
			}
			return host.Outcome{}, err
		},
	})
	return true, nil
}

func read(view host.View, at string) (setting, error) {
	text, err := view.ReadFile(at)
	return normalize(text), err
}

// same allows for the kernel printing in decimal what was written as 0x10.
func same(live, want setting) bool {
	return slices.EqualFunc(strings.Fields(string(live)), strings.Fields(string(want)), func(got, word string) bool {
		number, err := strconv.ParseInt(word, 0, 64)
		return got == word || (err == nil && got == strconv.FormatInt(number, 10))
	})
}

// persist corrects every line that sets the parameter, since the last one wins, or else adds one.
func persist(text *edit.Text, name string, want setting) {
	found := false
	for _, line := range text.Lines {
		key, old, isSetting := strings.Cut(line.Text, "=")
		if key = strings.TrimSpace(key); isSetting && Path(strings.TrimPrefix(key, "-")) == Path(name) {
			if found = true; normalize(old) != want {
				line.Text = fmt.Sprintf("%s = %s", key, want)
			}
		}
	}
	if !found {
		text.Append(fmt.Sprintf("%s = %s", name, want))
	}
}
