// Package service holds the service.* state functions, for systemd.
package service

import (
	"errors"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
	"kmaster/minion/system/systemd"
)

// Definitions lists the package's functions.
func Definitions() []state.Definition {
	unsupported := []string{"enabled", "root", "skip_verify=False"}
	const (
		systemdKnows = "It finds the process where there is no systemd. Here, as in Salt, systemd says whether the unit runs."
		windows      = "It is for Windows only."
		onlyStops    = "The reaction to a watch is a stop."
		maskStays    = "A masked unit does not start at boot, so its mask stays."
	)
	define := func(name, summary string, fresh func() state.Function, noEffect map[string]string) state.Definition {
		// Only the functions that mask a unit refuse an unknown argument in Salt.
		traits := state.Traits{Subject: state.Unit, SelfContained: true, IgnoresUnknown: !strings.HasSuffix(name, "masked")}
		return state.Definition{Name: "service." + name, Summary: summary, New: fresh, Traits: traits, Unsupported: unsupported, NoEffect: noEffect}
	}
	return []state.Definition{
		define("running", "Keeps a unit running, and restarts it when a watched state changes.", func() state.Function { return &running{} },
			map[string]string{"sig": systemdKnows, "timeout": windows}),
		define("dead", "Keeps a unit stopped.", func() state.Function { return &dead{} },
			map[string]string{"sig": systemdKnows, "timeout": windows, "reload": onlyStops, "full_restart": onlyStops, "force": onlyStops}),
		define("enabled", "Makes a unit start at boot.", func() state.Function { return &enabled{} }, map[string]string{"sig": systemdKnows}),
		define("disabled", "Keeps a unit from starting at boot.", func() state.Function { return &disabled{} },
			map[string]string{"sig": systemdKnows, "unmask": maskStays, "unmask_runtime": maskStays}),
		define("masked", "Makes a unit impossible to start.", func() state.Function { return &masked{} }, nil),
		define("unmasked", "Removes a unit's mask.", func() state.Function { return &unmasked{} }, nil),
	}
}

// named is the arguments that every function has.
type named struct {
	Name     string         `arg:"name,required" doc:"The unit; a name with no type is a service."`
	Provider state.Provider `arg:"provider" doc:"The service manager; there is only systemd."`
	NoBlock  bool           `arg:"no_block" doc:"Only ask systemd for a start, a stop or a reaction, and neither wait for it nor check its result."`

	manager manager // nil is the node's systemd
}

func (n named) unitName() (string, error) {
	if n.Provider != "" && n.Provider != "systemd" && n.Provider != "systemd_service" {
		return "", arguments.Unsupported("provider", "%s is not supported; there is only systemd", n.Provider)
	}
	name, err := systemd.UnitName(n.Name)
	if err != nil {
		return "", &arguments.Error{Name: "name", Err: err}
	}
	return name, nil
}

// atBoot is the enable argument, for which Salt also reads text.
type atBoot struct{ given, on bool }

// UnmarshalValue implements state.Unmarshaler.
func (a *atBoot) UnmarshalValue(v value.Value) error {
	switch strings.ToLower(strings.TrimSpace(value.Str(v))) {
	case "true", "1":
		*a = atBoot{given: true, on: true}
	case "false", "0", "none", "no", "off", "":
		*a = atBoot{given: true}
	default:
		return errors.New("want True or False, without quotes")
	}
	return nil
}
