package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"kmaster/internal/api/kube"
)

// drain moves the pods off one node. It asks only for what that node's kubelet may.
type drain struct {
	*drained
	client *kube.Client

	node    *kube.Node  // nil if there is none
	pods    []*kube.Pod // that have yet to go
	evicted []string
}

// look reads the node and its pods, and refuses a loss.
func (d *drain) look(ctx context.Context) (err error) {
	d.pods = nil
	if d.node, err = readNode(ctx, d.client, d.Name); d.node == nil {
		return err
	}
	pods, err := kube.List[*kube.Pod](ctx, d.client, "/api/v1/pods", url.Values{"fieldSelector": {"spec.nodeName=" + d.Name}})
	if err != nil {
		return err
	}
	d.pods = slices.DeleteFunc(pods, func(pod *kube.Pod) bool {
		return pod.Finished() || pod.IsMirror() || pod.Metadata.Controller().Kind == "DaemonSet" || pod.Terminating() && d.node.Unreachable()
	})
	return d.check(d.pods)
}

func (d *drain) run(ctx context.Context) error {
	deadline := time.Now().Add(d.Timeout)
	// A budget that allows nothing is found before any other pod has been moved in vain.
	allowed := map[string]bool{}
	err := inRounds(ctx, &deadline, func() ([]string, error) {
		if err := d.look(ctx); err != nil {
			return nil, err
		}
		return d.tryEvictions(ctx, allowed)
	})
	if err == nil {
		_, err = moveCordon(ctx, d.client, d.Name, time.Until(deadline), func(now cordon) cordon { return cmp.Or(now, cordonDraining) })
	}
	if err == nil {
		err = inRounds(ctx, &deadline, func() ([]string, error) { return d.evictAll(ctx) })
	}
	if err == nil {
		_, err = moveCordon(ctx, d.client, d.Name, time.Until(deadline), func(cordon) cordon { return cordonDrained })
	}
	if err != nil {
		return errors.Join(fmt.Errorf("cannot drain %s: %w", d.Name, err), d.giveUp(ctx))
	}
	return nil
}

// tryEvictions returns why pods could not be evicted at present. It adds the UIDs of the others to allowed.
func (d *drain) tryEvictions(ctx context.Context, allowed map[string]bool) (held []string, _ error) {
	for _, pod := range d.pods {
		if allowed[pod.Metadata.UID] || pod.Terminating() {
			continue
		}
		switch err := d.evict(ctx, pod, true); {
		case err == nil:
			allowed[pod.Metadata.UID] = true
		case mayPassLater(err):
			held = append(held, evictionFailure(pod, err))
		default:
			return nil, errors.New(evictionFailure(pod, err))
		}
	}
	return held, nil
}

func (d *drain) evictAll(ctx context.Context) (waitsFor []string, _ error) {
	if err := d.look(ctx); err != nil {
		return nil, err
	}
	if d.node != nil && !d.node.Spec.Unschedulable {
		return nil, errors.New("somebody has uncordoned it")
	}
	var ending []string
	for _, pod := range d.pods {
		var err error
		if !pod.Terminating() {
			err = d.evict(ctx, pod, false)
		}
		switch {
		case err == nil:
			ending = append(ending, pod.String()+" is still terminating")
			if !slices.Contains(d.evicted, pod.String()) {
				d.evicted = append(d.evicted, pod.String())
			}
		case mayPassLater(err):
			waitsFor = append(waitsFor, evictionFailure(pod, err))
		default:
			return nil, errors.New(evictionFailure(pod, err))
		}
	}
	return append(waitsFor, ending...), nil
}

func (d *drain) evict(ctx context.Context, pod *kube.Pod, dryRun bool) error {
	err := d.client.Evict(ctx, pod, dryRun)
	if !isOverBudget(err) || !d.node.Unreachable() || pod.Ready() {
		return err
	}
	// It serves nobody and counts for nothing in its budget, which cannot recover until the pod is replaced.
	if dryRun {
		return nil
	}
	return d.client.Delete(ctx, pod.Path(), kube.DeleteOptions{Preconditions: kube.Preconditions{UID: pod.Metadata.UID}})
}

// giveUp lifts the cordon of a drain that has not finished, also after a cancel: nothing on the node has been changed.
func (d *drain) giveUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTime)
	defer cancel()
	_, err := moveCordon(ctx, d.client, d.Name, 0, func(now cordon) cordon {
		if now == cordonDraining {
			return noCordon
		}
		return now
	})
	if err != nil {
		return fmt.Errorf("it may stay cordoned until its next apply: %w", err)
	}
	return nil
}
