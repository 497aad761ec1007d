package kubernetes

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/api/kube"
	"kmaster/internal/salt/arguments"
)

const (
	// The cluster autoscaler's annotations, by which a pod's author says that an eviction loses nothing.
	safeToEvict        = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeToEvictVolumes = safeToEvict + "-local-volumes"

	// maxNamed bounds the pods or nodes that one message names.
	maxNamed = 10
)

// losses is the arguments by which a user accepts what an eviction destroys.
type losses struct {
	DeleteUnmanaged bool `arg:"delete_unmanaged" doc:"Also evict pods that have no controller, and so are not replaced."`
	DeleteEmptyDir  bool `arg:"delete_emptydir_data" doc:"Also evict pods that have an emptyDir volume, whose data is lost."`
}

// check refuses pods whose eviction loses something that nobody has given up.
func (l losses) check(pods []*kube.Pod) error {
	var unmanaged, withData []string
	for _, pod := range pods {
		if pod.Terminating() || pod.Metadata.Annotations[safeToEvict] == "true" {
			continue
		}
		if !l.DeleteUnmanaged && pod.Metadata.Controller().UID == "" {
			unmanaged = append(unmanaged, pod.String())
		}
		if !l.DeleteEmptyDir && hasLocalData(pod) {
			withData = append(withData, pod.String())
		}
	}
	const remedy = "Allow that with this argument (in the shipped tree, below the pillar key kubernetes:drain), or annotate such pods with " + safeToEvict + "=true"
	var faults []error
	if len(unmanaged) > 0 {
		faults = append(faults, arguments.Invalid("delete_unmanaged", "no controller would replace %s. %s", firstFew(unmanaged, ", "), remedy))
	}
	if len(withData) > 0 {
		faults = append(faults, arguments.Invalid("delete_emptydir_data", "the emptyDir data of %s would be lost. %s", firstFew(withData, ", "), remedy))
	}
	return errors.Join(faults...)
}

func hasLocalData(pod *kube.Pod) bool {
	spare := strings.Split(strings.ReplaceAll(pod.Metadata.Annotations[safeToEvictVolumes], " ", ""), ",")
	return slices.ContainsFunc(pod.Spec.Volumes, func(v kube.Volume) bool { return v.EmptyDir != nil && !slices.Contains(spare, v.Name) })
}

// mayPassLater picks the refusals of an eviction that are worth another try.
func mayPassLater(err error) bool { return isOverBudget(err) || isTransient(err) }

func isOverBudget(err error) bool {
	_, refused := errors.AsType[kube.BudgetError](err)
	return refused
}

func evictionFailure(pod *kube.Pod, err error) string {
	return fmt.Sprintf("%s cannot be evicted: %v", pod, err)
}

func namesOf(pods []*kube.Pod) []string {
	names := make([]string, len(pods))
	for i, pod := range pods {
		names[i] = pod.String()
	}
	return names
}

func countPods(n int) string {
	if n == 1 {
		return "1 pod"
	}
	return fmt.Sprintf("%d pods", n)
}

func firstFew(texts []string, separator string) string {
	if len(texts) > maxNamed {
		texts = append(texts[:maxNamed:maxNamed], fmt.Sprintf("and %d more", len(texts)-maxNamed))
	}
	return strings.Join(texts, separator)
}
