package supervisord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

// connection is the arguments that say how supervisorctl is run.
type connection struct {
	User     string `arg:"user" doc:"The user who runs supervisorctl."`
	ConfFile string `arg:"conf_file" doc:"Supervisor's configuration file."`
	BinEnv   string `arg:"bin_env" doc:"The path of supervisorctl, or a virtual environment that has it."`
}

func (c connection) control(view host.View) tool.Program {
	argv := []string{cmp.Or(c.BinEnv, "supervisorctl")}
	if info, err := view.Stat(c.BinEnv); path.IsAbs(c.BinEnv) && err == nil && info.IsDir() {
		argv[0] = path.Join(c.BinEnv, "bin/supervisorctl")
	}
	if c.ConfFile != "" {
		argv = append(argv, "-c", c.ConfFile)
	}
	return tool.Program{Argv: argv, User: c.User}
}

// process is a line of supervisorctl status. Its name is group:name, unless those two are the same.
type process struct{ name, state, reason string }

const (
	isRunning  = "RUNNING"
	isStarting = "STARTING"
	isStopped  = "STOPPED"
	isStopping = "STOPPING"
)

// isOff does not hold in BACKOFF, from which Supervisor starts the program again.
func (p process) isOff() bool {
	return slices.Contains([]string{isStopped, "EXITED", "FATAL"}, p.state)
}

func (p process) isIn(name string) bool {
	group, _, _ := strings.Cut(p.name, ":")
	return p.name == name || group == strings.TrimSuffix(name, ":") || name == p.name+":"+p.name
}

var statusLine = regexp.MustCompile(`(?m)^(\S+) +(STOPPED|STARTING|RUNNING|BACKOFF|STOPPING|EXITED|FATAL|UNKNOWN)\b *(.*)$`)

var errNoAnswer = errors.New("supervisord does not answer")

// status takes any exit code with a list, since that also tells whether all programs run.
func status(ctx context.Context, view host.View, control tool.Program) (all []process, err error) {
	result, err := control.Ask(ctx, view, "status")
	if err != nil {
		return nil, err
	}
	for _, found := range statusLine.FindAllStringSubmatch(result.Stdout, -1) {
		all = append(all, process{found[1], found[2], strings.TrimSpace(found[3])})
	}
	if said := strings.TrimSpace(result.Stdout + result.Stderr); all == nil && (result.Code != 0 || strings.TrimSpace(result.Stdout) != "") {
		return nil, fmt.Errorf("%w: %s", errNoAnswer, tool.WithoutCredentials(said))
	}
	return all, nil
}

// program is the arguments that both states have.
type program struct {
	Name string `arg:"name" doc:"A program, or a group as NAME: or NAME:*."`
	connection
}

func (p program) name() string { return strings.TrimSuffix(p.Name, "*") }

func (p program) own(all []process) []process {
	return slices.DeleteFunc(slices.Clone(all), func(one process) bool { return !one.isIn(p.name()) })
}

// stateKey is the key of the fact that predicts the state of a process.
type stateKey struct{ control, process string }

// look returns the program's processes, as the run has left them.
func (p program) look(ctx context.Context, env *state.Env) (tool.Program, []process, error) {
	control := p.control(env.Host.View)
	if err := edit.Word("name", p.Name); err != nil {
		return control, nil, err
	}
	all, err := host.Cached(env.Host.View, stateKey{control: control.Key()}, func() ([]process, error) { return status(ctx, env.Host.View, control) })
	if errors.Is(err, errNoAnswer) && env.DryRun && !env.Drift {
		err = tool.NotYet(err.Error() + "; an earlier state may start it")
	}
	own := p.own(all)
	for i, one := range own {
		if predicted, known := host.Fact[string](env.Host.View, stateKey{control.Key(), one.name}); known {
			own[i].state = predicted
		}
	}
	return control, own, err
}

func predict(control tool.Program, processes []process, outcome string) func(host.Facts) {
	return func(facts host.Facts) {
		for _, one := range processes {
			facts.Assume(stateKey{control.Key(), one.name}, outcome)
		}
	}
}

// settled waits until none of the program's processes is starting or stopping.
func (p program) settled(ctx context.Context, live *host.Live, control tool.Program) ([]process, error) {
	for {
		all, err := status(ctx, live.View, control)
		own := p.own(all)
		if err != nil || !slices.ContainsFunc(own, func(one process) bool { return one.state == isStarting || one.state == isStopping }) {
			return own, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// names returns those of the processes for which a test holds.
func names(processes []process, holds func(process) bool) (found []string) {
	for _, one := range processes {
		if holds(one) {
			found = append(found, one.name)
		}
	}
	return found
}

func notRunning(one process) bool { return one.state != isRunning }
func notOff(one process) bool     { return !one.isOff() }
