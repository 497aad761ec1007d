package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kmaster/internal/base/keyscan"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/store"
	"kmaster/minion/store/journal"
)

// callTimeout is short because jobs wait for a refresh.
const callTimeout = 10 * time.Second

var (
	errSecret     = errors.New("the result holds a secret or is made from one, and the mine cannot hold a secret")
	errPrivateKey = errors.New("the result holds a private key, and the mine cannot hold a secret")
	errTimeout    = fmt.Errorf("timed out after %s", callTimeout)
)

// run returns a result that may be published. A function that hangs, as on a dead mount, is left behind.
func (p Publisher) run(ctx context.Context, grains *value.Dict, d mine.Definition) (value.Value, error) {
	if err := p.Check(d); err != nil {
		return nil, err
	}
	machine, err := host.New(p.Root, nil)
	if err != nil {
		return nil, err
	}
	run := hostfunc.Run{States: noFiles{}, Grains: value.DeepCopy(grains).(*value.Dict), Pillar: p.Pillar, DataDir: p.DataDir, Mine: refuseQuery}
	renderer := render.New(noFiles{}, render.Node{Grains: run.Grains, Pillar: p.Pillar, Host: hostfunc.NewNode(p.Functions, machine, run)}, nil)
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, errTimeout)
	defer cancel()
	var result value.Value
	ended := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil { // the function fails and the daemon lives
				ended <- fmt.Errorf("internal error, which is a bug in kminion: %v", cause)
			}
		}()
		var err error
		result, err = p.call(ctx, renderer, machine, d)
		ended <- err
	}()
	select {
	case err := <-ended:
		return result, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (p Publisher) call(ctx context.Context, renderer *render.Renderer, machine *host.Host, d mine.Definition) (result value.Value, err error) {
	defer value.CatchLimit(&err)
	result, err = renderer.Call(ctx, render.Call{Function: d.Function, Args: d.Args.Positional, Kwargs: d.Args.Keywords})
	if err == nil {
		result, err = jinja.Plain(result)
	}
	switch {
	case renderer.SecretReads() > 0 || err == nil && renderer.Discloses(result, false):
		return nil, errSecret
	case err != nil:
		return nil, renderer.ScrubProblems(err)
	case slices.ContainsFunc(value.Texts(result), isPrivateKey):
		return nil, errPrivateKey
	}
	return result, p.refuseSecretFiles(machine.TakeOpened())
}

func isPrivateKey(text string) bool { return keyscan.Find("", []byte(text)).What != "" }

// refuseSecretFiles goes by the journal, which also knows of a secret in another form, or one that the pillar has lost.
func (p Publisher) refuseSecretFiles(opened []string) error {
	if len(opened) == 0 {
		return nil
	}
	folder, err := p.DataDir.ForRoot(p.Root)
	if err != nil {
		return err
	}
	known, err := journal.Read(folder.Path(store.Journal))
	if err == nil && slices.ContainsFunc(opened, known.HoldsSecret) {
		return errSecret
	}
	return err
}

// refuseQuery keeps a node from passing on what allow_tgt has given to it alone.
func refuseQuery(context.Context, mine.Query) (*value.Dict, error) {
	return nil, errors.New("a function in the mine cannot ask the mine")
}
