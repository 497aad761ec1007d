// Package enrol installs minions on hosts through the user's ssh, and enrols each with a token of its own.
package enrol

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"kmaster/internal/api/client"
	"kmaster/internal/base/wait"
)

const pollInterval = 300 * time.Millisecond

// Status is how a host has ended.
type Status string

// The statuses. After Enrolled and Unchanged, the node has been seen online.
const (
	Enrolled    Status = "enrolled"
	Unchanged   Status = "unchanged"
	WouldEnrol  Status = "would_enrol"
	Refused     Status = "refused" // and nothing was changed
	Failed      Status = "failed"
	Unreachable Status = "unreachable"
	Interrupted Status = "interrupted"
)

// Result is the outcome for one host.
type Result struct {
	Host         string   `json:"host"`
	ID           string   `json:"id"`
	Roles        []string `json:"roles"`
	Provider     string   `json:"provider"`
	Architecture string   `json:"architecture"` // empty if the host was not reached
	Status       Status   `json:"status"`
	Error        string   `json:"error,omitempty"`
}

// Enroller enrols hosts in one cluster.
type Enroller struct {
	Master      *client.Client
	NodeMasters []string // the masters as hosts reach them
	SSH         SSH
	Programs    Programs
	Parallel    int
	Timeout     time.Duration // for each call of ssh, and for a node to come online
	Apply       bool          // the nodes converge to the fleet default by themselves
	DryRun      bool

	// These are called from several goroutines.
	Progress func(host Host, step string)
	Done     func(Result)
}

// refusal is a reason to leave a host as it is.
type refusal struct{ error }

// Run returns a result for each host, in their order, even if ctx ends.
func (e *Enroller) Run(ctx context.Context, hosts []Host) []Result {
	results, slots := make([]Result, len(hosts)), make(chan struct{}, e.Parallel)
	var running sync.WaitGroup
	for i, host := range hosts {
		slots <- struct{}{}
		running.Go(func() {
			result := &results[i]
			*result = Result{Host: host.String(), ID: host.ID, Roles: host.Roles, Provider: host.Provider}
			if err := e.enrol(ctx, host, result); err != nil {
				result.Status, result.Error = statusOf(ctx, err), strings.Replace(err.Error(), context.Canceled.Error(), "the command was stopped", 1)
			}
			e.Done(*result)
			<-slots
		})
	}
	running.Wait()
	return results
}

func statusOf(ctx context.Context, err error) Status {
	switch {
	case errors.As(err, &refusal{}):
		return Refused
	case ctx.Err() != nil:
		return Interrupted
	case errors.As(err, &unreachableError{}):
		return Unreachable
	}
	return Failed
}

func (e *Enroller) enrol(ctx context.Context, host Host, result *Result) error {
	found, err := e.inspect(ctx, host)
	if err != nil {
		return err
	}
	result.Architecture = architectureOf(found.machine)
	if err := e.checkIdentity(ctx, host, found); err != nil {
		return err
	}
	switch node, err := e.Master.FindNode(ctx, host.ID); {
	case err != nil:
		return err
	case node != nil && found.id == "":
		return refusal{fmt.Errorf("another machine is enrolled as %s: give this one another ID, or run `kmaster nodes remove %[1]s`", host.ID)}
	case node != nil:
		result.Status, result.Roles, result.Provider = Unchanged, node.Roles, node.Provider
		return e.checkEnrolled(ctx, host, found, node)
	}
	in, err := e.plan(host, found)
	if err != nil {
		return refusal{err}
	}
	if e.DryRun {
		result.Status = WouldEnrol
		return nil
	}
	if found.hasPackage() {
		e.Progress(host, "starting the kminion that is installed")
	} else {
		e.Progress(host, "installing kminion for "+result.Architecture)
	}
	result.Status = Enrolled
	return e.install(ctx, in)
}

// checkIdentity refuses a host that has enrolled in another cluster, or under another ID.
func (e *Enroller) checkIdentity(ctx context.Context, host Host, found facts) error {
	if found.id == "" {
		return nil
	}
	switch ours, err := e.Master.HasHadCA(ctx, found.ca); {
	case err != nil:
		return err
	case !ours:
		return refusal{fmt.Errorf("it is the node %s of another cluster: to move it, remove it there, stop kminion, and delete %s and %s", found.id, found.folder, settingsFile)}
	case found.id != host.ID:
		return refusal{fmt.Errorf("it has enrolled as %s, not %s: give that ID, or else remove that node, stop kminion, and delete %s and %s",
			found.id, host.ID, found.folder, settingsFile)}
	}
	return nil
}

// checkEnrolled says whether a host that has enrolled before is as the user asks.
func (e *Enroller) checkEnrolled(ctx context.Context, host Host, found facts, node *client.Node) error {
	switch {
	case len(host.Roles) > 0 && !slices.Equal(slices.Sorted(slices.Values(host.Roles)), slices.Sorted(slices.Values(node.Roles))):
		return refusal{fmt.Errorf("it is enrolled with the roles %q; to change them, run: kmaster nodes set %s --role %s",
			strings.Join(node.Roles, ","), node.ID, strings.Join(host.Roles, ","))}
	case host.Provider != "" && host.Provider != node.Provider:
		return refusal{fmt.Errorf("it is enrolled with the provider %q; to change that, run: kmaster nodes set %s --provider %s", node.Provider, node.ID, host.Provider)}
	case !found.isRunning: // so the node that is online, if any, is another machine
		return errors.New("it has enrolled, but no kminion runs there: see `systemctl status kminion`")
	}
	return e.awaitOnline(ctx, host.ID)
}

func (e *Enroller) plan(host Host, found facts) (in installation, err error) {
	if err := found.checkInstallable(); err != nil {
		return in, err
	}
	in = installation{host: host, settings: found.settings}
	if in.kept, err = keptSettings(found.settings, host.ID); err == nil && !found.hasPackage() {
		in.program, err = e.Programs.pick(architectureOf(found.machine))
	}
	return in, err
}

func (e *Enroller) awaitOnline(ctx context.Context, id string) error {
	for deadline := time.Now().Add(e.Timeout); ; {
		switch node, err := e.Master.FindNode(ctx, id); {
		case err != nil:
			return err
		case node != nil && node.Online:
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("%s did not come online within --timeout %s; check that it reaches %s", id, e.Timeout, strings.Join(e.NodeMasters, ","))
		}
		if err := wait.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}
