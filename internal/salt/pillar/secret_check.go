package pillar

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// maxRefusals bounds the secrets that one error lists.
const maxRefusals = 10

// Trust says what a master believes of a node, beside its roles, provider and number.
type Trust struct {
	Vouched   bool     // its token or an admin has vouched for its ID
	Addresses []string // those that the master has seen or an admin has set
	// Target returns the target that chose the node for the --set values. It may be nil, as may its result.
	Target func() (*target.Expr, error)
}

// FullTrust is for a node whose ID and addresses an admin has vouched for.
func FullTrust(grains *value.Dict) Trust {
	trust := Trust{Vouched: true}
	for _, address := range addressesIn(grains) {
		trust.Addresses = append(trust.Addresses, value.Str(address))
	}
	return trust
}

// foundSecret is a secret of a pillar, before it is decrypted.
type foundSecret struct {
	key, text string
	marked    bool // with !secret
}

func secretsOf(found []foundSecret, path []string, v value.Value) []foundSecret {
	if dict, ok := v.(*value.Dict); ok {
		for key, item := range dict.All() {
			found = secretsOf(found, append(path, value.Str(key)), item)
		}
	} else if items, ok := value.AsSequence(v); ok {
		for _, item := range items {
			found = secretsOf(found, path, item)
		}
	} else if isSecret(v) {
		_, marked := v.(value.Secret)
		text, _ := value.AsString(v)
		found = append(found, foundSecret{strings.Join(path, ":"), text, marked})
	}
	return found
}

// secretCheck decides whether a node may have the secrets that its pillar has come to hold.
type secretCheck struct {
	Trust
	tree     *tree.Tree
	grains   *value.Dict
	cache    *render.Cache
	compiled *compiler // nil for a pillar of one file, which is the same for all
}

func (r secretCheck) id() string { return value.Str(r.grains.Get("id")) }

// checkTree refuses each secret that the node would not get if it had reported other grains.
func (r secretCheck) checkTree(ctx context.Context, secrets []foundSecret) error {
	if len(secrets) == 0 || r.compiled == nil {
		return nil
	}
	// Most secrets go by role, so a whole fleet shares a few partial renders.
	type roleKey struct{ roles, provider string }
	key := roleKey{value.Repr(r.grains.Get("roles")), value.Repr(r.grains.Get("cloud"))}
	byRole, err := render.Memo(r.cache, key, len(secrets)*len(secrets[0].text), func() (*allowedSecrets, error) {
		s := r.renderPartially(ctx, knownGrains(r.grains, "roles", "cloud"), false)
		return s.allowedSecrets, ctx.Err()
	})
	if err != nil {
		return err
	}
	if secrets = byRole.refused(secrets, r.grains); len(secrets) == 0 {
		return nil
	}
	secrets = r.renderPartially(ctx, r.trusted(r.Vouched), false).refused(secrets, r.grains)
	if len(secrets) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	return r.refuse(ctx, secrets[:min(len(secrets), maxRefusals)])
}

func knownGrains(grains *value.Dict, names ...string) *value.Dict {
	known := value.NewDict()
	for _, name := range names {
		if v, ok := grains.Lookup(name); ok {
			known.Set(name, v)
		}
	}
	return known
}

// trusted returns the grains that the master has fixed. An address that only the node has reported is None.
func (r secretCheck) trusted(withID bool) *value.Dict {
	known := knownGrains(r.grains, "roles", "cloud", nodefacts.Grain)
	if withID {
		known.Set("id", r.grains.Get("id"))
	}
	known = value.DeepCopy(known).(*value.Dict)
	addresses := addressesIn(known)
	for i, address := range addresses {
		if !slices.Contains(r.Addresses, value.Str(address)) {
			addresses[i] = nil
		}
	}
	return known
}

func addressesIn(grains *value.Dict) []value.Value {
	list, _ := value.Traverse(grains, nodefacts.Grain+":addresses", ":")
	items, _ := value.AsSequence(list)
	return items
}

func (r secretCheck) refuse(ctx context.Context, secrets []foundSecret) error {
	var problems diag.List
	ifVouched := r.renderPartially(ctx, r.trusted(true), true)
	for _, s := range secrets {
		route := r.compiled.routeTo(s)
		why := "goes by ID, and " + nodefacts.NotVouched(r.id())
		if !ifVouched.has(s, r.grains) {
			why = ifVouched.cause(s, route).explain(r.id())
		}
		problems = append(problems, diag.At(route[len(route)-1], "the pillar key %s is a secret that %s", s.key, why).Of(diag.UntrustedSecret, s.key))
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return problems
}

// checkSet refuses the secrets of --set if the node could have made the job's target select it.
func (r secretCheck) checkSet(secrets []foundSecret) error {
	if len(secrets) == 0 || r.Target == nil {
		return nil
	}
	expr, err := r.Target()
	if expr == nil {
		return err
	}
	named := slices.Contains(expr.IDs(), r.id())
	_, fact, err := expr.Decide(target.Node{ID: r.id(), Grains: r.grains}, func(fact string) bool {
		return !target.IsFixedGrain(fact) || fact == target.FactID && !r.Vouched && !named
	})
	switch fact {
	case "":
		return err
	case target.FactID:
		return fmt.Errorf("--set %s is a secret, the target selects by ID, and %s", secrets[0].key, nodefacts.NotVouched(r.id()))
	}
	return fmt.Errorf("--set %s is a secret, and the target selects %s by %.80q, which a node can sway; name the nodes, or select them by role or provider",
		secrets[0].key, r.id(), fact)
}

// check is for the final pillar. fromTree are the secrets that it had before --set, if there was any.
func (r secretCheck) check(ctx context.Context, pillar *value.Dict, fromTree []foundSecret, hasSet bool) error {
	secrets := secretsOf(nil, nil, pillar)
	if !hasSet {
		return r.checkTree(ctx, secrets)
	}
	before := map[foundSecret]bool{}
	for _, s := range fromTree {
		before[s] = true
	}
	if err := r.checkSet(slices.DeleteFunc(slices.Clone(secrets), func(s foundSecret) bool { return before[s] })); err != nil {
		return err
	}
	return r.checkTree(ctx, slices.DeleteFunc(secrets, func(s foundSecret) bool { return !before[s] }))
}

func ciphertextsIn(text string) []string {
	var found []string
	for _, occurrence := range secret.Find("", text) {
		found = append(found, occurrence.Text)
	}
	return found
}
