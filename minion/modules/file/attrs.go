package file

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// settableAttrs has the letters of chattr that a state manages. It lacks e, which the file system keeps for itself.
const settableAttrs = "ACDPSTacdijstu"

// attrs is the attributes that a file is to have, and no others.
type attrs struct {
	letters string
	given   bool
}

func (a *attrs) UnmarshalValue(v value.Value) error {
	text, isText := value.AsString(v)
	if !isText || strings.Trim(text, settableAttrs+"e") != "" {
		return errors.New("want letters of " + settableAttrs + ", as chattr takes them")
	}
	*a = attrs{among(settableAttrs, text, true), true}
	return nil
}

// among returns those of the letters that a text has, or else those that it lacks.
func among(letters, text string, has bool) string {
	return string(slices.DeleteFunc([]byte(letters), func(letter byte) bool { return strings.ContainsRune(text, rune(letter)) != has }))
}

// attrsKey is the key of the fact that predicts a file's attributes.
type attrsKey string

// extend adds the attributes to the plan of a file.
func (a attrs) extend(ctx context.Context, env *state.Env, name string, plan state.Plan) (state.Plan, error) {
	if env.Host.Staged() {
		env.Note("attrs cannot be set in a staging root")
		return plan, nil
	}
	name, err := env.Host.Resolve(name)
	if err != nil {
		return plan, err
	}
	if info, err := env.Host.Lstat(name); err != nil || !info.IsFile() {
		return plan, nil //nolint:nilerr // with create: False, there may be no file
	}
	have, err := attrsOf(ctx, env, name)
	if err != nil {
		return plan, err
	}
	old, changed := have, len(plan.Changes) > 0
	if locks := among("ai", have, true); changed && locks != "" {
		return plan, fmt.Errorf("%s cannot be changed while it has the attribute %s; lift that with chattr -%[2]s", name, locks)
	} else if plan.Changes["diff"] != nil {
		have = "" // a new file takes its place
	}
	if have == a.letters {
		return plan, nil
	}
	argv := []string{"chattr"}
	for _, change := range []string{"+" + among(a.letters, have, false), "-" + among(have, a.letters, false)} {
		if len(change) > 1 {
			argv = append(argv, change)
		}
	}
	set := tool.Action(process.Command{Argv: append(argv, "--", name)})
	set.Predict = func(facts host.Facts) { facts.Assume(attrsKey(name), a.letters) }
	env.Host.Act(set)
	if !changed {
		plan.Comment, plan.Changes = "Update "+name, report.Changes{}
	}
	if old != a.letters {
		plan.Changes["attrs"] = report.Changes{"old": old, "new": a.letters}
	}
	return plan, errors.Join(tool.Require("chattr"), env.Host.RefuseUnsafeLinks(name))
}

// attrsOf returns the attributes of a file as the earlier states leave it.
func attrsOf(ctx context.Context, env *state.Env, name string) (string, error) {
	if predicted, known := host.Fact[string](env.Host.View, attrsKey(name)); known {
		return predicted, nil
	}
	if _, err := env.Host.Disk().Lstat(name); host.IsMissing(err) {
		return "", nil
	}
	result, err := tool.Query(ctx, env, process.Command{Argv: []string{"lsattr", "--", name}})
	flags, _, _ := strings.Cut(result.Stdout, " ")
	return among(settableAttrs, flags, true), errors.Join(err, result.Err("lsattr"))
}
