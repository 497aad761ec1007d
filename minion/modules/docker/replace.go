package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// While a container is replaced, the new one and then the old one have these behind their name. So the next run can tell
// from the daemon alone how far a run got that was killed.
const (
	newSuffix = ".kmaster-new"
	oldSuffix = ".kmaster-old"
)

// occupants is the containers that go by one name.
type occupants struct {
	current   *container   // the one that counts, or nil
	setAside  bool         // a replacement was cut short, and current has yet to get its name back
	leftovers []*container // of a replacement that failed or was cut short
}

func (d daemon) occupants(ctx context.Context, name string) (occupants, error) {
	var found [3]*container
	for i, suffix := range []string{"", oldSuffix, newSuffix} {
		var err error
		if found[i], err = d.container(ctx, name+suffix); err != nil {
			return occupants{}, err
		}
	}
	o := occupants{current: found[0]}
	if found[1] != nil && (found[0] == nil || !found[0].State.Running || found[0].State.Restarting) {
		o.current, o.setAside, found[1] = found[1], true, found[0]
	}
	for _, c := range found[1:] {
		if c != nil {
			o.leftovers = append(o.leftovers, c)
		}
	}
	return o, nil
}

func (o occupants) untidy() bool { return o.setAside || len(o.leftovers) > 0 }

func (d daemon) tidy(ctx context.Context, name string, o occupants) error {
	for _, c := range o.leftovers {
		if err := d.remove(ctx, c); err != nil {
			return err
		}
	}
	if o.setAside {
		return d.rename(ctx, o.current, name)
	}
	return nil
}

// foresee notes for a dry run that a name has this container and no other.
func (d daemon) foresee(name string, c *container) {
	d.containers[name], d.containers[name+oldSuffix], d.containers[name+newSuffix] = c, nil, nil
}

// restoreTimeout bounds the return to the old container, which goes on when the state's own time is up.
const restoreTimeout = time.Minute

// replace removes the old container only once the new one has started.
func (r *running) replace(ctx context.Context, d daemon, o occupants, fresh *container) error {
	old := o.current
	err := d.rename(ctx, old, r.Name+oldSuffix)
	if err == nil {
		err = d.stop(ctx, old, r.ShutdownTimeout)
	}
	if err == nil {
		err = d.rename(ctx, fresh, r.Name)
	}
	if err == nil && r.Start {
		err = d.start(ctx, fresh)
	}
	if err == nil {
		return d.remove(ctx, old)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), restoreTimeout)
	defer cancel()
	if failure := r.restore(ctx, d, o, fresh); failure != nil {
		return fmt.Errorf("%w; and the old container cannot be brought back: %w", err, failure)
	}
	return fmt.Errorf("%w; the old container is back, and the new one is kept for its logs as %s", err, r.Name+newSuffix)
}

func (r *running) restore(ctx context.Context, d daemon, o occupants, fresh *container) error {
	// The failed one must not come up again with the daemon.
	if cmp.Or(
		d.Post(ctx, fresh.path()+"/update", nil, map[string]any{"RestartPolicy": restartPolicy{Name: "no"}}),
		d.stop(ctx, fresh, new(0)),
		d.ensureName(ctx, fresh, r.Name+newSuffix),
	) != nil {
		if err := d.remove(ctx, fresh); err != nil {
			return err
		}
	}
	if err := d.ensureName(ctx, o.current, r.Name); err != nil || !o.current.State.Running && !o.setAside {
		return err
	}
	return d.Post(ctx, o.current.path()+"/start", nil, nil)
}

// ensureName is rename for a container that may have the name already, which the daemon takes for a fault.
func (d daemon) ensureName(ctx context.Context, c *container, name string) error {
	switch now, err := d.container(ctx, c.ID); {
	case err != nil:
		return err
	case now == nil:
		return errors.New("auto_remove has removed it")
	case now.Name == "/"+name:
		return nil
	}
	return d.rename(ctx, c, name)
}
