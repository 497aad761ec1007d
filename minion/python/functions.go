package python

import (
	"context"
	"errors"
	"fmt"

	"kmaster/internal/salt/python/pymodule"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// Has implements render.Python.
func (s *Session) Has(function string) (bool, error) {
	answer := s.answers[function]
	if answer == nil {
		var err error
		if answer, err = s.find(pymodule.Functions, function, s.Functions.Has(function)); answer == nil {
			return false, err
		}
		if s.answers == nil {
			s.answers = map[string]*found{}
		}
		s.answers[function] = answer
	}
	return answer.By != "", nil
}

// WhyMissing implements render.Python.
func (s *Session) WhyMissing(function string) string {
	if answer := s.answers[function]; answer != nil && answer.Reason != "" {
		return answer.Reason
	}
	if module := s.moduleOf(pymodule.Functions, function, false); module != nil {
		return module.Origin + " does not define it"
	}
	return ""
}

// find asks Python who has a function, or returns nil if it is plain that Python has not.
// isOurs says that kminion has it, so that only the tree can override it.
func (s *Session) find(folder, function string, isOurs bool) (*found, error) {
	module := s.moduleOf(folder, function, isOurs)
	inTree := module != nil
	if !inTree && (isOurs || s.noSalt || s.Interpreter == "" || s.Host.View().Staged()) {
		return nil, nil
	}
	op := "find_function"
	if folder == pymodule.States {
		op = "find_state"
	}
	e := s.newExchange(nil)
	reply, err := e.ask(s.ctx, &message{Op: op, Name: function})
	switch {
	case err != nil && !inTree && e.child == nil: // with no Python there is no Salt, which nothing says that the tree needs
		s.noSalt = true
		return nil, nil
	case err != nil && !inTree:
		s.noSalt = true
		s.warn("cannot look for Salt's modules: %v", err)
		return nil, nil
	case err != nil && e.child == nil:
		return nil, fmt.Errorf("%s needs Python for %s, and %w", function, module.Origin, err)
	case err != nil:
		return nil, err
	case reply.Found == nil:
		return nil, errMalformed
	}
	s.noSalt = !reply.Found.HasSalt
	for _, fault := range reply.Found.Faults {
		s.warn("a module of the tree is left out: %s", fault)
	}
	return reply.Found, nil
}

// Call implements render.Python, for a template, a guard or a slot. The function cannot have kminion change the host.
func (s *Session) Call(ctx context.Context, call render.Call) (value.Value, error) {
	return s.CallFor(ctx, nil, call)
}

// CallFor implements state.Python. What the function changes in its arguments, it changes in the caller's.
func (s *Session) CallFor(ctx context.Context, env *state.Env, call render.Call) (value.Value, error) {
	e := s.newExchange(env)
	asked, err := request("call", call.Function, call.Args, call.Kwargs)
	if err != nil {
		return nil, err
	}
	reply, err := e.ask(ctx, asked)
	if err != nil {
		return nil, err
	}
	args, argsErr := reply.Args.decode()
	kwargs, kwargsErr := reply.Kwargs.decode()
	for i, now := range value.Children(args)[:min(len(call.Args), len(value.Children(args)))] {
		value.Adopt(call.Args[i], now)
	}
	if kwargs != nil {
		value.Adopt(call.Kwargs.Copy(), kwargs)
	}
	answer, err := reply.Value.decode()
	return answer, errors.Join(argsErr, kwargsErr, err)
}

// Render implements render.Python.
func (s *Session) Render(ctx context.Context, origin, text string, vars *value.Dict) (value.Value, error) {
	e := s.newExchange(nil)
	asked, err := request("render", origin, nil, vars)
	if err == nil {
		asked.Value, err = encode(text)
	}
	if err != nil {
		return nil, err
	}
	reply, err := e.ask(ctx, asked)
	if err != nil && e.child == nil {
		return nil, fmt.Errorf("this file is Python, and %w", err)
	} else if err != nil {
		return nil, err
	}
	return reply.Value.decode()
}
