package rabbitmq

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/user"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/database"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

const (
	control       = "rabbitmqctl"
	pluginControl = "rabbitmq-plugins"
	brokerAccount = "rabbitmq"
)

// Exit codes of the programs.
const (
	refusedData = 65
	unavailable = 69
)

// client is the argument that says how a state or a function reaches the broker.
type client struct {
	RunAs string `arg:"runas" doc:"The account that runs RabbitMQ's programs."`
}

// broker is the node's RabbitMQ.
type broker struct {
	client
	view host.View
}

// key names the fact that predicts an object, or the list of a kind of them.
type key struct{ kind, name string }

// plan makes a state's plan with the broker, unless its arguments have a fault.
func (c client) plan(env *state.Env, fault error, makePlan func(broker) (state.Plan, error)) (state.Plan, error) {
	if fault != nil {
		return state.Plan{}, fault
	}
	plan, err := makePlan(broker{c, env.Host.View})
	return database.Conclude(env, plan, err)
}

// command returns a call of rabbitmqctl. For root, the packages' wrapper turns to the broker's account through
// a shell, which expands $ and ` in the arguments. So it is run as that account from the start.
func (b broker) command(words ...string) process.Command {
	command := b.program(control, words...)
	if _, err := user.Lookup(brokerAccount); err == nil && os.Geteuid() == 0 && cmp.Or(b.RunAs, "root") == "root" {
		command.User = brokerAccount
	}
	return command
}

func (b broker) program(name string, words ...string) process.Command {
	// Erlang reads the arguments in the locale's encoding.
	return process.Command{Argv: append([]string{name}, words...), User: b.RunAs, Dir: "/", Env: []string{"LC_ALL=C.UTF-8"}}
}

// withPassword returns a call that reads a password from its standard input. It does so only if it has no option.
func (b broker) withPassword(action, name, password string) process.Command {
	command := b.command(action, name)
	command.Stdin = password + "\n"
	return command
}

// failure leaves out the pages of advice, and the arguments, that follow the first lines of an error.
func failure(command process.Command, result process.Result) error {
	if result.Code == 0 {
		return nil
	}
	said, _, _ := strings.Cut(strings.TrimSpace(cmp.Or(result.Stderr, result.Stdout)), "\n\n")
	said, _, _ = strings.Cut(said, "Arguments given")
	said, _, _ = strings.Cut(said, " Please see diagnostics")
	if password := strings.TrimSpace(command.Stdin); password != "" {
		said = strings.ReplaceAll(said, password, value.Masked)
	}
	said = strings.Join(strings.Fields(said), " ")
	if result.Code == unavailable && strings.Contains(said, "unable to perform an operation on node") || strings.Contains(said, "'rabbit' app to be running") {
		return database.Unreachable("RabbitMQ cannot be reached: %s", said)
	}
	return process.Result{Code: result.Code, Stderr: said}.Err(command.Argv[0])
}

func (b broker) query(ctx context.Context, command process.Command) (process.Result, error) {
	if err := tool.Require(command.Argv[0]); err != nil {
		return process.Result{}, err
	}
	result, err := b.view.Query(ctx, command)
	if err = cmp.Or(err, failure(command, result)); err == nil {
		_, err = result.Whole(command.Argv[0])
	}
	return result, err
}

func decode[T any](ctx context.Context, b broker, command process.Command) (answer T, err error) {
	result, err := b.query(ctx, command)
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal([]byte(result.Stdout), &answer); err != nil {
		return answer, fmt.Errorf("the answer of %s: %w", command.Argv[0], err)
	}
	return answer, nil
}

// list returns the objects that a command of rabbitmqctl lists, or that an earlier state of a dry run predicts.
func list[T any](ctx context.Context, b broker, k key, action string, words ...string) ([]T, error) {
	return database.Known(b.view, k, func() ([]T, error) {
		return decode[[]T](ctx, b, b.command(append([]string{action, "--quiet", "--formatter=json"}, words...)...))
	})
}

// find returns the first object for which a test holds, and all the others.
func find[T any](all []T, is func(T) bool) (found *T, others []T) {
	for _, object := range all {
		if is(object) {
			found = &object
		} else {
			others = append(others, object)
		}
	}
	return found, others
}

// act proposes a command.
func act(env *state.Env, predicted host.Facts, command process.Command) {
	database.Act(env, predicted, func(ctx context.Context, live *host.Live) error {
		result, err := live.Run(ctx, command)
		return cmp.Or(err, failure(command, result))
	})
}

func oldAndNew(before, after any) map[string]any { return map[string]any{"old": before, "new": after} }
