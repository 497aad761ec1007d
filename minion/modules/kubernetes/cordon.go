package kubernetes

import (
	"context"
	"time"

	"kmaster/internal/api/kube"
)

// cordonMark is the annotation that tells our cordon from somebody else's. It changes in one request with the cordon.
const cordonMark = "kmaster/cordon"

// cordon is who has cordoned a Node, and how far our drain has come. Those of ours are the values of cordonMark.
type cordon string

const (
	noCordon       cordon = ""
	othersCordon   cordon = "other"
	cordonDraining cordon = "draining"
	cordonDrained  cordon = "drained" // the node may have been changed since, so only a health check can clear it
)

func (c cordon) isOurs() bool { return c == cordonDraining || c == cordonDrained }

// predictedCordon is the fact by which a dry run tells later states of a drain. It is a Node's name.
type predictedCordon string

func cordonOf(node *kube.Node) cordon {
	mark, by := cordon(node.Metadata.Annotations[cordonMark]), node.CordonedBy()
	switch {
	case !node.Spec.Unschedulable:
		return noCordon
	case mark.isOurs() && (by == "" || by == kube.FieldManager): // kubectl uncordon leaves the mark behind
		return mark
	}
	return othersCordon
}

// readNode returns nil if there is no such Node.
func readNode(ctx context.Context, client *kube.Client, name string) (*kube.Node, error) {
	var node kube.Node
	if err := client.Read(ctx, kube.NodePath(name), &node); kube.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &node, nil
}

// moveCordon replaces a Node's cordon with what next makes of it, unless it is somebody else's.
// It reports whether that has changed anything.
func moveCordon(ctx context.Context, client *kube.Client, name string, wait time.Duration, next func(cordon) cordon) (changed bool, _ error) {
	err := retry(ctx, max(wait, settleTime), isTransient, func() error {
		node, err := readNode(ctx, client, name)
		if node == nil {
			return err
		}
		now := cordonOf(node)
		wanted := next(now)
		if now == othersCordon || wanted == now {
			return nil
		}
		var mark, unschedulable any
		if wanted != noCordon {
			mark, unschedulable = wanted, true
		}
		changed = true
		return client.Merge(ctx, kube.NodePath(name), kube.Object{
			"metadata": kube.Object{"resourceVersion": node.Metadata.ResourceVersion, "annotations": kube.Object{cordonMark: mark}},
			"spec":     kube.Object{"unschedulable": unschedulable},
		})
	})
	return changed, err
}
