package python

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// exchange is one request to Python, with all that Python asks before it replies.
type exchange struct {
	*Session
	child *child
	env   *state.Env // nil unless Python may change the host
	runAs string     // the user of the commands that it asks for
	// forGrains keeps the pillar from Python, since grains are no secrets and go to the master.
	forGrains bool
	reads     int64 // of secrets, before the request was encoded

	changed bool   // a callback has changed the host, or the process has ended at an unknown point
	unsure  string // why a dry run cannot know what a callback would have done
}

func (s *Session) newExchange(env *state.Env) *exchange {
	return &exchange{Session: s, env: env, reads: s.Renderer.SecretReads()}
}

// stagedError is what a staged node has held back.
type stagedError struct{ error }

func (e stagedError) Error() string { return "under --root, Python may not go on: " + e.error.Error() }
func (stagedError) Unwrap() error   { return host.ErrStaged }

// ask returns Python's reply. An exception is a *failure.
func (e *exchange) ask(ctx context.Context, request *message) (*message, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := e.Host.Flush(); err != nil { // Python sees only the disk
		return nil, err
	}
	if err := e.connect(); err != nil {
		return nil, err
	}
	if err := e.describeRun(request); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, e.Timeout, fmt.Errorf("timed out after %s", e.Timeout))
	defer cancel()
	spare := context.AfterFunc(ctx, e.child.kill)
	reply, err := e.converse(ctx, request)
	killed := !spare()
	e.Host.DropCaches()
	if err != nil || killed {
		e.changed = true
		e.secrets.noteLoss(e.Renderer)
		return nil, e.explainLoss(ctx, request, err)
	}
	e.secrets.note(e.Renderer, request, reply, e.reads)
	return reply, e.failureIn(reply)
}

func (e *exchange) connect() (err error) {
	if old := e.Session.child; old != nil && old.hasExited() {
		old.close()
		e.Session.child, e.answers = nil, nil
	}
	if e.Session.child == nil {
		e.Session.child, err = startChild(e.Interpreter, e.Files, e.Host.View().Environ())
	}
	e.child = e.Session.child
	return err
}

// describeRun adds to a request what the process does not know yet.
func (e *exchange) describeRun(request *message) error {
	c := e.child
	opts := e.Renderer.Opts().Copy()
	opts.Delete("grains")
	encodedOpts, optsErr := encode(opts)
	grains, err := encode(e.Renderer.Node().Grains)
	if err = errors.Join(err, optsErr); err != nil {
		return err
	}
	if !c.greeted {
		request.Hello = &hello{Staged: e.Host.View().Staged(), Functions: e.Functions.Names(), Common: commonArguments(), States: []string{}}
		request.Hello.States = slices.AppendSeq(request.Hello.States, maps.Keys(e.States))
	}
	request.Setting = &setting{Opts: encodedOpts, AfterState: c.afterState, Environment: map[string]*string{}}
	if string(grains.RawMessage) != c.grains {
		request.Setting.Grains = grains
	}
	environment := variablesOf(e.Host.View().Environ())
	for name := range c.environment {
		if _, isSet := environment[name]; !isSet {
			request.Setting.Environment[name] = nil
		}
	}
	for name, text := range environment {
		if old, wasSet := c.environment[name]; !wasSet || old != text {
			request.Setting.Environment[name] = &text
		}
	}
	c.greeted, c.grains, c.environment, c.afterState = true, string(grains.RawMessage), environment, false
	return nil
}

func (e *exchange) converse(ctx context.Context, request *message) (*message, error) {
	for {
		if err := e.child.send(request); err != nil {
			return nil, err
		}
		received, err := e.child.receive()
		if err != nil || received.Op == opReply {
			return received, err
		}
		request = e.answer(ctx, received)
	}
}

func (e *exchange) failureIn(reply *message) error {
	if reply.Found != nil {
		reply.Found.Reason = e.child.inUsersTerms(reply.Found.Reason)
		for i, fault := range reply.Found.Faults {
			reply.Found.Faults[i] = e.child.inUsersTerms(fault)
		}
	}
	if reply.Failure == nil {
		return nil
	}
	reply.Failure.Message = e.child.inUsersTerms(reply.Failure.Message)
	if reply.Failure.Held && e.Host.View().Staged() {
		return stagedError{reply.Failure}
	}
	return reply.Failure
}

// explainLoss ends a process that has not replied, and tells why it has not.
func (e *exchange) explainLoss(ctx context.Context, request *message, err error) error {
	c := e.child
	byItself := ctx.Err() == nil && c.awaitExit()
	c.kill()
	place := c.lastPlace(request.Name)
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%s%w", place, context.Cause(ctx))
	case byItself:
		return fmt.Errorf("%s%s ended unexpectedly (%s)%s", place, e.Interpreter, c.state, c.lastWords())
	}
	return fmt.Errorf("%s was stopped: %w", e.Interpreter, err)
}

// request returns a request with arguments.
func request(op, name string, args []value.Value, kwargs *value.Dict) (*message, error) {
	encodedArgs, argsErr := encode(value.NewList(args...))
	encodedKwargs, err := encode(kwargs.Copy())
	return &message{Op: op, Name: name, Args: encodedArgs, Kwargs: encodedKwargs}, errors.Join(argsErr, err)
}
