// Package sysctl holds the state function for kernel parameters.
package sysctl

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/modules/kmod"
	"kmaster/minion/state"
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
	Config string  `arg:"config" doc:"The file that sets it at boot. The state fails if a later file gives another value."`
}

// setting is a value with single spaces between its words.
type setting string

// UnmarshalValue implements state.Unmarshaler.
func (s *setting) UnmarshalValue(v value.Value) error {
	text, err := arguments.Scalar(v)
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
		return state.Plan{}, arguments.Invalid("name", "%q is not the name of a kernel parameter", p.Name)
	}
	config, err := files.Absolute("config", p.Config)
	if err != nil {
		return state.Plan{}, err
	}
	if err := p.checkBoot(env.Host.View, name, config); err != nil {
		return state.Plan{}, err
	}
	// The kernel goes first, so that a value it refuses never reaches the file.
	differs := false
	if env.Host.Staged() {
		env.Note("The running kernel is left alone in a staging root")
	} else if differs, err = p.planLive(env, name, config); err != nil {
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

func (p *present) planLive(env *state.Env, name, config string) (differs bool, err error) {
	at := Path(name)
	if info, err := env.Host.Stat(at); err == nil && info.IsFile() && info.Mode&0o444 == 0 {
		return p.planWriteOnly(env, name, config)
	}
	now, predicted := host.Fact[setting](env.Host.View, liveKey(at))
	if !predicted {
		now, err = read(env.Host.View, at)
	}
	unset := errors.Is(err, syscall.EIO) // as stable_secret is at first
	switch {
	case host.IsMissing(err) && !kmod.Awaited(env.Host.View):
		return false, state.Missing("the kernel has no parameter %s; is its module loaded?", name)
	case err != nil && !host.IsMissing(err) && !unset:
		return false, err
	case err == nil && same(at, now, p.Value):
		return false, nil
	}
	action := host.Action{
		Predict: func(facts host.Facts) { facts.Assume(liveKey(at), p.Value) },
		Undo: func(_ context.Context, live *host.Live) ([]host.Inverse, error) {
			was, err := read(live.View, at)
			return []host.Inverse{{Kind: host.KernelParameter, Name: at, Was: string(was)}}, err
		},
		Run: func(_ context.Context, live *host.Live) (host.Outcome, error) {
			if err := p.write(name); err != nil {
				return host.Outcome{Unchanged: true}, err
			}
			now, err := read(live.View, at)
			if err == nil && !same(at, now, p.Value) {
				err = fmt.Errorf("%s was set to %s, but the kernel made that %s", name, p.Value, now)
			}
			return host.Outcome{}, err
		},
	}
	if unset {
		action.Undo = nil // nothing can unset it again
	}
	env.Host.Act(action)
	return true, nil
}

// planWriteOnly is for a parameter such as vm.drop_caches, which keeps no value. It is written when its line in the file is.
func (p *present) planWriteOnly(env *state.Env, name, config string) (differs bool, err error) {
	old, err := env.Host.ReadFile(config)
	if err != nil && !host.IsMissing(err) {
		return false, err
	}
	text := edit.Parse(old)
	persist(text, name, p.Value)
	if text.String() == old {
		return false, nil
	}
	env.Host.Act(host.Action{Harmless: true, Run: func(context.Context, *host.Live) (host.Outcome, error) {
		err := p.write(name)
		return host.Outcome{Unchanged: err != nil}, err
	}})
	return true, nil
}

func (p *present) write(name string) error {
	if err := os.WriteFile(Path(name), []byte(p.Value+"\n"), 0); err != nil {
		return fmt.Errorf("cannot set %s to %s: %w", name, p.Value, errors.Unwrap(err))
	}
	return nil
}

func read(view host.View, at string) (setting, error) {
	text, err := view.ReadFile(at)
	return normalize(text), err
}

// persist corrects every line that sets the parameter, since the last one wins, or else adds one.
func persist(text *edit.Text, name string, want setting) {
	found := false
	for _, line := range text.Lines {
		if old, sets := valueIn(line.Text, name); sets {
			found = true
			if old != want {
				key, _, _ := strings.Cut(line.Text, "=")
				line.Text = fmt.Sprintf("%s = %s", strings.TrimSpace(key), want)
			}
		}
	}
	if !found {
		text.Append(fmt.Sprintf("%s = %s", name, want))
	}
}
