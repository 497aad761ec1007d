package kube

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"time"
)

// Metadata is what all objects have.
type Metadata struct {
	Name, Namespace, UID, ResourceVersion string

	Annotations       map[string]string
	OwnerReferences   []Owner
	DeletionTimestamp *time.Time
}

// Owner is an object that another belongs to.
type Owner struct {
	APIVersion, Kind, Name, UID string
	Controller                  bool
}

// Controller returns the owner that replaces the object, or the zero value if none does.
func (m *Metadata) Controller() Owner {
	for _, owner := range m.OwnerReferences {
		if owner.Controller {
			return owner
		}
	}
	return Owner{}
}

// Condition is an entry of status.conditions.
type Condition struct{ Type, Status string }

// Pod has the fields that decide whether and how a pod can be moved.
type Pod struct {
	Metadata Metadata
	Spec     struct {
		NodeName string
		Volumes  []Volume
	}
	Status struct {
		Phase      string
		Conditions []Condition
	}
}

// Volume is a volume of a pod, or a source of a projected one.
type Volume struct {
	Name                string
	EmptyDir            *struct{}
	ServiceAccountToken *struct{}
	ConfigMap           *struct{ Name string }
	Projected           *struct{ Sources []Volume }
}

func (p *Pod) String() string { return p.Metadata.Namespace + "/" + p.Metadata.Name }

// Path is the pod's place in the API.
func (p *Pod) Path() string {
	return "/api/v1/namespaces/" + url.PathEscape(p.Metadata.Namespace) + "/pods/" + url.PathEscape(p.Metadata.Name)
}

// Ready reports whether the pod serves.
func (p *Pod) Ready() bool {
	return !p.Terminating() && slices.Contains(p.Status.Conditions, Condition{"Ready", "True"})
}

// Terminating reports whether the pod has been deleted, and has yet to go.
func (p *Pod) Terminating() bool { return p.Metadata.DeletionTimestamp != nil }

// Finished reports whether all its containers have ended for good.
func (p *Pod) Finished() bool { return p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" }

// IsMirror reports whether it only shows a static pod of its node.
func (p *Pod) IsMirror() bool {
	_, isMirror := p.Metadata.Annotations["kubernetes.io/config.mirror"]
	return isMirror
}

// BudgetError is an eviction that a PodDisruptionBudget does not allow at present. Its text names the budget.
type BudgetError string

func (e BudgetError) Error() string { return string(e) }

// Evict asks for a pod's deletion within its PodDisruptionBudget. A pod that has gone is no error.
func (c *Client) Evict(ctx context.Context, pod *Pod, dryRun bool) error {
	options := DeleteOptions{Preconditions: Preconditions{UID: pod.Metadata.UID}}
	if dryRun {
		options.DryRun = []string{"All"}
	}
	err := c.Create(ctx, pod.Path()+"/eviction", Object{
		"apiVersion": "policy/v1", "kind": "Eviction", "deleteOptions": options,
		"metadata": Object{"name": pod.Metadata.Name, "namespace": pod.Metadata.Namespace},
	}, nil)
	if busy, ok := errors.AsType[*busyError](err); ok {
		for _, cause := range busy.refusal.Details.Causes {
			if cause.Reason == "DisruptionBudget" {
				return BudgetError(cause.Message)
			}
		}
	}
	if IsNotFound(err) {
		return nil
	}
	return err
}
