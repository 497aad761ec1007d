package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"kmaster/internal/api/kube"
)

// oneIn is the share of a controller's pods that are replaced at once, as by a Deployment's default strategy.
const oneIn = 4

// replacement replaces the pods that hold the cluster's CA or a token: all workloads at once, and each a few pods at a time.
type replacement struct {
	client      *kube.Client
	unreachable map[string]bool // nodes
	pods        []*kube.Pod     // as they were at the start
	workloads   []*workload
	left        map[string]bool // the UIDs of those pods that are still there
}

// workload is the pods of one controller, or a pod that has none.
type workload struct {
	owner     kube.Owner
	namespace string
	ready     int // how many pods were at the start, and must be in the end
	// deployment is the path of a Deployment with one pod, which an eviction would take down. It replaces the pod itself.
	deployment string
	restarted  bool
}

func (w *workload) String() string { return w.owner.Kind + " " + w.namespace + "/" + w.owner.Name }

// path is the place of a controller of apps/v1 in the workload's namespace.
func (w *workload) path(controller kube.Owner) string {
	return "/apis/apps/v1/namespaces/" + url.PathEscape(w.namespace) + "/" + url.PathEscape(strings.ToLower(controller.Kind)) + "s/" + url.PathEscape(controller.Name)
}

func ownerOf(pod *kube.Pod) kube.Owner {
	return cmp.Or(pod.Metadata.Controller(), kube.Owner{Kind: "Pod", Name: pod.Metadata.Name, UID: pod.Metadata.UID})
}

func newReplacement(ctx context.Context, client *kube.Client) (*replacement, error) {
	r := &replacement{client: client, unreachable: map[string]bool{}, left: map[string]bool{}}
	nodes, err := kube.List[kube.Node](ctx, client, "/api/v1/nodes", nil)
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		r.unreachable[node.Metadata.Name] = node.Unreachable()
	}
	pods, byOwner, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	for _, pod := range pods {
		if pod.Spec.NodeName == "" || pod.IsMirror() || !slices.ContainsFunc(pod.Spec.Volumes, holdsCredentials) {
			continue
		}
		r.pods, r.left[pod.Metadata.UID] = append(r.pods, pod), true
		owner := ownerOf(pod)
		siblings, isFirst := byOwner[owner.UID]
		if !isFirst {
			continue
		}
		delete(byOwner, owner.UID)
		w := &workload{owner: owner, namespace: pod.Metadata.Namespace}
		if owner.Kind != "Pod" && owner.Kind != "Job" { // nothing keeps up the number of those
			w.ready = countReady(siblings)
		}
		if owner.Kind == "ReplicaSet" && len(siblings) == 1 && w.ready == 1 {
			if w.deployment, err = r.deploymentOf(ctx, w); err != nil {
				return nil, err
			}
		}
		r.workloads = append(r.workloads, w)
	}
	return r, nil
}

// list returns the pods that run or are to run, and the same by their owners' UIDs.
func (r *replacement) list(ctx context.Context) (pods []*kube.Pod, byOwner map[string][]*kube.Pod, _ error) {
	pods, err := kube.List[*kube.Pod](ctx, r.client, "/api/v1/pods", nil)
	pods = slices.DeleteFunc(pods, func(pod *kube.Pod) bool {
		return pod.Finished() || pod.Terminating() && r.unreachable[pod.Spec.NodeName]
	})
	byOwner = map[string][]*kube.Pod{}
	for _, pod := range pods {
		byOwner[ownerOf(pod).UID] = append(byOwner[ownerOf(pod).UID], pod)
	}
	return pods, byOwner, err
}

func countReady(pods []*kube.Pod) (ready int) {
	for _, pod := range pods {
		if pod.Ready() {
			ready++
		}
	}
	return ready
}

// deploymentOf returns the path of the Deployment behind a ReplicaSet, if that starts a new pod before it stops its only one.
func (r *replacement) deploymentOf(ctx context.Context, w *workload) (string, error) {
	var replicaSet struct{ Metadata kube.Metadata }
	var deployment struct {
		Spec struct {
			Paused   bool
			Strategy struct{ RollingUpdate struct{ MaxUnavailable any } }
		}
	}
	err := r.client.Read(ctx, w.path(w.owner), &replicaSet)
	owner := replicaSet.Metadata.Controller()
	if owner.Kind == "Deployment" {
		err = r.client.Read(ctx, w.path(owner), &deployment)
	}
	if err != nil && !kube.IsNotFound(err) {
		return "", err
	}
	limit := fmt.Sprint(deployment.Spec.Strategy.RollingUpdate.MaxUnavailable)
	if keepsOne := limit == "0" || strings.HasSuffix(limit, "%") && limit != "100%"; !keepsOne || deployment.Spec.Paused { // a share is rounded down
		return "", nil
	}
	return w.path(owner), nil
}

func (r *replacement) run(ctx context.Context, patience time.Duration) error {
	deadline := time.Now().Add(patience)
	return inRounds(ctx, &deadline, func() (waitsFor []string, _ error) {
		pods, byOwner, err := r.list(ctx)
		if err != nil {
			return nil, err
		}
		left := map[string]bool{}
		for _, pod := range pods {
			if r.left[pod.Metadata.UID] {
				left[pod.Metadata.UID] = true
			}
		}
		if len(left) < len(r.left) {
			r.left, deadline = left, time.Now().Add(patience)
		}
		for _, w := range r.workloads {
			waits, err := r.advance(ctx, w, byOwner[w.owner.UID])
			if err != nil {
				return nil, err
			} else if waits != "" {
				waitsFor = append(waitsFor, waits)
			}
		}
		return waitsFor, nil
	})
}

// advance replaces as many of a workload's pods as it can spare, and says what it then waits for.
func (r *replacement) advance(ctx context.Context, w *workload, pods []*kube.Pod) (waitsFor string, _ error) {
	old := slices.DeleteFunc(slices.Clone(pods), func(pod *kube.Pod) bool { return !r.left[pod.Metadata.UID] })
	if w.deployment != "" {
		if len(old) == 0 {
			return "", nil
		}
		return old[0].String() + " stays until its Deployment has a new pod that is ready", r.restart(ctx, w)
	}
	missing, err := r.missing(ctx, w, pods)
	if err != nil {
		return "", err
	}
	if missing > 0 {
		waitsFor = fmt.Sprintf("%s has %d of %d pods ready", w, w.ready-missing, w.ready)
	}
	room := max(1, w.ready/oneIn) - missing
	if w.owner.Kind == "StatefulSet" { // its pods may form a quorum
		room = 1 - missing
	}
	for _, pod := range old {
		waitsFor = cmp.Or(waitsFor, pod.String()+" is still terminating")
		if pod.Terminating() || pod.Ready() && w.ready > 0 && room <= 0 {
			continue
		}
		switch err := r.client.Evict(ctx, pod, false); {
		case err == nil && pod.Ready():
			room--
		case mayPassLater(err) && missing == 0:
			waitsFor = evictionFailure(pod, err)
		case err != nil && !mayPassLater(err):
			return "", errors.New(evictionFailure(pod, err))
		}
	}
	return waitsFor, nil
}

// missing returns how many fewer pods are ready than at the start, unless the controller has been scaled down.
func (r *replacement) missing(ctx context.Context, w *workload, pods []*kube.Pod) (int, error) {
	ready := countReady(pods)
	if len(pods) < w.ready && w.owner.APIVersion == "apps/v1" {
		var controller struct {
			Spec   struct{ Replicas int }
			Status struct{ DesiredNumberScheduled int } // of a DaemonSet
		}
		if err := r.client.Read(ctx, w.path(w.owner), &controller); err != nil && !kube.IsNotFound(err) {
			return 0, err
		}
		w.ready = min(w.ready, controller.Spec.Replicas+controller.Status.DesiredNumberScheduled)
	}
	return max(0, w.ready-ready), nil
}

// restart does what kubectl rollout restart does.
func (r *replacement) restart(ctx context.Context, w *workload) error {
	if w.restarted {
		return nil
	}
	annotations := kube.Object{"kubectl.kubernetes.io/restartedAt": time.Now().UTC().Format(time.RFC3339Nano)}
	err := r.client.Merge(ctx, w.deployment, kube.Object{"spec": kube.Object{"template": kube.Object{"metadata": kube.Object{"annotations": annotations}}}})
	if w.restarted = err == nil || kube.IsNotFound(err); w.restarted {
		return nil
	}
	return err
}

func (r *replacement) replaced() []*kube.Pod {
	return slices.DeleteFunc(slices.Clone(r.pods), func(pod *kube.Pod) bool { return r.left[pod.Metadata.UID] })
}
