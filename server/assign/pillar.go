package assign

import (
	"context"
	"sync"

	"filippo.io/age"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
	"kmaster/server/keys"
)

func grainsOf(node *storepb.Node) (*value.Dict, error) {
	grains, err := wire.DecodeGrains(node.Grains)
	if err == nil {
		fsm.FactsOf(node).Assign(grains)
	}
	return grains, err
}

func (a *Assigner) pillarOf(ctx context.Context, grains *value.Dict, source *storepb.Desired, keys pillar.Keys) (*parsedRevision, *value.Dict, error) {
	l, err := a.load(source.GetRevision())
	if err != nil {
		return nil, nil, err
	}
	set, err := a.openSet(source.SealedSet)
	if err != nil {
		return nil, nil, err
	}
	data, err := keys.Compile(ctx, l.tree, grains, set, l.cache)
	return l, data, err
}

// keysFor are the keys for a pillar that goes to its node. They refuse a secret that only its own grains select.
func (a *Assigner) keysFor(node *storepb.Node, job *storepb.Job) pillar.Keys {
	keys := a.keys()
	keys.Trust = &pillar.Trust{Vouched: !node.Unvouched, Addresses: node.ProvenAddresses}
	if expression := job.Spec.GetTarget(); !selectsAll(expression) && !fsm.IsAutomatic(job) {
		keys.Trust.Target = func() (*target.Expr, error) { return a.parse(expression, revisionOf(job)) }
	}
	return keys
}

func (a *Assigner) keys() pillar.Keys {
	identities := sync.OnceValues(func() ([]*age.X25519Identity, error) { return keys.Identities(a.state, a.seal) })
	return pillar.Keys{Decrypt: func(ciphertext secret.Ciphertext) (string, error) {
		if message, isPGP := ciphertext.PGP(); isPGP {
			plain, err := a.pgp.Decrypt(a.state, a.seal, message)
			if err != nil {
				return "", err
			}
			return ciphertext.FromPGP(plain)
		}
		all, err := identities()
		if err != nil {
			return "", err
		}
		return ciphertext.Decrypt(all...)
	}}
}
