package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"kmaster/internal/api/kube"
	"kmaster/internal/base/diag"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// parallelism bounds the objects that are compared at once.
const parallelism = 8

// change is what applying one object would do.
type change struct {
	*object
	at           kube.Location
	live, wanted kube.Object // live is nil for a new object
	err          error       // why the server could not say what is wanted
	adopts       bool        // kubectl apply has fields in it, which become ours
	diff         string
}

// Facts of a dry run, which tell later objects and states what will be there.
type (
	newNamespace string
	newKind      string
)

func (c *change) label() string {
	namespace := c.at.Namespace
	if errors.Is(c.err, kube.ErrNoKind) {
		namespace = c.namespace
	}
	return c.kind + " " + path.Join(namespace, c.name)
}

// failure places an error in the manifest. The server's own words may quote a Secret's data.
func (c *change) failure(err error) error {
	text := err.Error()
	if refusal, ok := errors.AsType[*kube.Refusal](err); ok && c.isSecret() {
		text = refusal.WithoutValues()
	}
	return errors.New(diag.At(c.pos, "%s: %s", c.label(), text).Error())
}

func (c *change) locate(ctx context.Context, client *kube.Client) (err error) {
	c.at, err = client.Locate(ctx, c.apiVersion, c.kind, c.namespace, c.name)
	return err
}

// compare fetches the live object and the result of a dry run on that very version of it.
func (c *change) compare(ctx context.Context, client *kube.Client) (err error) {
	if err = c.locate(ctx, client); err != nil {
		return err
	}
	if c.live, err = client.Get(ctx, c.at); err != nil {
		return err
	}
	if err = deletion(c.live); err != nil {
		return err
	}
	c.wanted, err = client.Apply(ctx, c.at, c.document, true)
	if err != nil {
		return err
	}
	version := func(o kube.Object) string { return textAt(o, "metadata", "resourceVersion") }
	if version(c.live) != version(c.wanted) && differs(c.live, c.wanted) {
		return errMoving
	}
	return c.previewTakeOver(ctx, client)
}

// deletion fails for an object that only its finalizers keep. The server takes an apply to it, and then deletes it all the same.
func deletion(object kube.Object) error {
	if lookUp(object, "metadata", "deletionTimestamp") == nil {
		return nil
	} else if finalizers := lookUp(object, "metadata", "finalizers"); finalizers != nil {
		return fmt.Errorf("%w, and waits for the finalizers %v", errDeleting, finalizers)
	}
	return errDeleting
}

// compareAll returns a change for every object, in their order.
func compareAll(ctx context.Context, client *kube.Client, objects []*object) []*change {
	changes := make([]*change, len(objects))
	slots := make(chan struct{}, parallelism)
	var all sync.WaitGroup
	for i, o := range objects {
		c := &change{object: o}
		changes[i] = c
		slots <- struct{}{}
		all.Go(func() {
			c.err = retry(ctx, settleTime, isTransient, func() error { return c.compare(ctx, client) })
			<-slots
		})
	}
	all.Wait()
	return changes
}

// pending is the changes of one manifest that are to be made.
type pending struct {
	changes []*change
	facts   host.Facts
	unsure  string
}

// selectChanged keeps the objects that differ. It fails if the server refuses one for a reason that the earlier ones do not remove.
func selectChanged(view host.View, all []*change) (*pending, error) {
	p := &pending{facts: host.Facts{}}
	seen := map[string]*change{}
	for _, c := range all {
		key := c.groupKind() + " " + c.label()
		if first := seen[key]; first != nil {
			return nil, c.failure(fmt.Errorf("it is also at line %d", first.pos.Line))
		}
		seen[key] = c
		if c.err == nil && !c.adopts && !differs(c.live, c.wanted) {
			continue
		}
		if c.err != nil {
			if err := p.failureOf(view, c); err != nil {
				return nil, err
			}
		}
		if err := c.describe(); err != nil {
			return nil, err
		}
		p.changes = append(p.changes, c)
		if c.kind == crdKind {
			p.facts.Assume(newKind(c.defines()), true)
		} else if c.groupKind() == "Namespace" {
			p.facts.Assume(newNamespace(c.name), true)
		}
	}
	return p, nil
}

// failureOf returns the failure of an object, unless an earlier change explains it.
func (p *pending) failureOf(view host.View, c *change) error {
	expected := func(key any) bool {
		_, known := host.Fact[bool](view, key)
		return known || p.facts[key] != nil
	}
	refusal, refused := errors.AsType[*kube.Refusal](c.err)
	noKind, noNamespace := errors.Is(c.err, kube.ErrNoKind), refused && refusal.MissingNamespace() != ""
	switch {
	case noKind && expected(newKind(c.groupKind())), noNamespace && expected(newNamespace(refusal.MissingNamespace())):
	case errors.Is(c.err, errDeleting):
		return deletingError{c.failure(c.err)}
	case noKind, noNamespace:
		return state.Missing("%v", c.failure(c.err))
	case refused && (expected(newKind(c.groupKind())) || p.creates(refusal)):
		p.unsure = "the server refuses " + c.label() + " until earlier objects are applied"
	default:
		return c.failure(c.err)
	}
	return nil
}

// creates reports whether admission misses something that is to be created first, such as a Pod's ServiceAccount.
func (p *pending) creates(refusal *kube.Refusal) bool {
	return refusal.Code == http.StatusForbidden && slices.ContainsFunc(p.changes, func(earlier *change) bool {
		return earlier.live == nil && strings.Contains(refusal.Message, earlier.name)
	})
}

// describe shows a new object as it is written, since the addresses that a dry run allocates are not the real ones.
func (c *change) describe() (err error) {
	switch {
	case c.live == nil:
		c.diff, err = describe(c.label(), c.isSecret(), nil, c.fields)
	case holdsSecret(c.live):
		c.diff = c.label() + ": hidden, since it holds a secret\n"
	case c.wanted != nil:
		c.diff, err = describe(c.label(), c.isSecret(), c.live, c.wanted)
	default:
		c.diff = c.label() + ": cannot be compared yet\n"
	}
	return err
}

// apply makes the changes in order, and reports what the server has really made of each.
func (p *pending) apply(ctx context.Context, client *kube.Client) (host.Outcome, error) {
	for done, c := range p.changes {
		mayPass := func(err error) bool { return c.err != nil || isTransient(err) }
		err := retry(ctx, settleTime, mayPass, func() (err error) {
			err = c.locate(ctx, client)
			if err == nil {
				c.wanted, err = client.Apply(ctx, c.at, c.document, false)
			}
			if err == nil {
				err = deletion(c.wanted)
			}
			if err == nil {
				err = c.takeOver(ctx, client)
			}
			return err
		})
		if err == nil && c.live != nil {
			err = c.describe()
		}
		if err != nil {
			return host.Outcome{Changes: changesOf(p.changes[:done]), Unchanged: done == 0}, c.failure(err)
		}
	}
	return host.Outcome{Changes: changesOf(p.changes)}, nil
}
