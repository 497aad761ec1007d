package kubernetes_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"kmaster/test/must"
	"kmaster/test/statetest"
)

type tree = map[string]any

// fakeCluster has Nodes, pods, their controllers and their budgets. Each list of pods takes it one step on.
type fakeCluster struct {
	*httptest.Server
	sync.Mutex

	version, metrics, published string
	nodes                       map[string]*fakeNode
	pods                        []*fakePod
	minReady                    map[string]int // the budget of an owner
	lowest                      map[string]int // the fewest ready pods that an owner has had after an eviction
	newPodsFail                 bool
	made, evictions             int
}

type fakeNode struct {
	cordonedBy, mark, kubelet string
	unreachable               bool
}

type fakePod struct {
	name, node, kind, owner string
	annotations             tree
	volumes                 []tree
	ready, terminating      bool
}

var tokenVolume = tree{"projected": tree{"sources": []tree{{"serviceAccountToken": tree{}}}}}

func newFakeCluster(t *testing.T) *fakeCluster {
	c := &fakeCluster{version: "v1.33.4", nodes: map[string]*fakeNode{"w1": {}, "w2": {}}, minReady: map[string]int{}, lowest: map[string]int{}}
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request) (int, any){
		"GET /readyz":                                func(*http.Request) (int, any) { return http.StatusOK, nil },
		"GET /version":                               func(*http.Request) (int, any) { return http.StatusOK, tree{"gitVersion": c.version} },
		"GET /api/v1/nodes":                          c.listNodes,
		"/api/v1/nodes/{name}":                       c.node,
		"GET /api/v1/pods":                           c.listPods,
		"/api/v1/namespaces/ns/pods/{name}":          c.remove,
		"/api/v1/namespaces/ns/pods/{name}/eviction": c.remove,
		"/apis/apps/v1/namespaces/ns/{kind}/{name}":  c.controller,
		"GET /api/v1/namespaces": func(*http.Request) (int, any) {
			return http.StatusOK, tree{"items": []tree{{"metadata": tree{"name": "ns"}}}}
		},
		"/apis/admissionregistration.k8s.io/": func(*http.Request) (int, any) {
			return http.StatusOK, tree{"resources": []tree{{"name": "policies", "kind": "ValidatingAdmissionPolicy"}}}
		},
		"GET /api/v1/configmaps": func(*http.Request) (int, any) {
			return http.StatusOK, tree{"items": []tree{{"metadata": tree{"namespace": "ns"}, "data": tree{"ca.crt": c.published}}}}
		},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c.Lock()
			defer c.Unlock()
			status, answer := handle(r)
			w.WriteHeader(status)
			fmt.Fprintf(w, "%s", must.Get(json.Marshal(answer)))
		})
	}
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, c.metrics) })
	c.Server = httptest.NewTLSServer(mux)
	t.Cleanup(c.Close)
	c.published = c.ca()
	return c
}

func (c *fakeCluster) ca() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Certificate().Raw}))
}

// host returns a node with those states, in which KUBECONFIG stands for the argument that leads to the cluster.
func (c *fakeCluster) host(t *testing.T, states string) *statetest.Node {
	n := statetest.New(t, strings.ReplaceAll(states, "KUBECONFIG", "kubeconfig: $DIR/config"))
	n.Seed(map[string]string{"ca": "0600 " + c.ca()})
	configure(n, &server{Server: c.Server}, "certificate-authority: ca", "token: letmein")
	return n
}

// add makes ready pods of an owner such as ReplicaSet/web, or of none, one on each of the nodes.
func (c *fakeCluster) add(owner string, nodes ...string) (last *fakePod) {
	kind, name, _ := strings.Cut(owner, "/")
	for _, node := range nodes {
		c.made++
		last = &fakePod{name: fmt.Sprint(name, "-", c.made), node: node, kind: kind, owner: name, ready: true, volumes: []tree{tokenVolume}}
		c.pods = append(c.pods, last)
	}
	return last
}

func (c *fakeCluster) podsOnW1() string {
	var names []string
	for _, pod := range c.pods {
		if pod.node == "w1" && !pod.terminating {
			names = append(names, pod.name)
		}
	}
	return strings.Join(names, " ")
}

func (c *fakeCluster) describeNode(name string) tree {
	node, ready := c.nodes[name], "True"
	if node.unreachable {
		ready = "Unknown"
	}
	return tree{
		"metadata": tree{
			"name": name, "annotations": tree{"kmaster/cordon": node.mark},
			"managedFields": []tree{{"manager": node.cordonedBy, "fieldsV1": tree{"f:spec": tree{"f:unschedulable": tree{}}}}},
		},
		"spec":   tree{"unschedulable": node.cordonedBy != ""},
		"status": tree{"conditions": []tree{{"type": "Ready", "status": ready}}, "nodeInfo": tree{"kubeletVersion": node.kubelet}},
	}
}

// listNodes gives one to a page.
func (c *fakeCluster) listNodes(r *http.Request) (int, any) {
	names := append(slices.Sorted(maps.Keys(c.nodes)), "")
	at := max(0, slices.Index(names[:len(names)-1], r.URL.Query().Get("continue")))
	return http.StatusOK, tree{"metadata": tree{"continue": names[at+1]}, "items": []tree{c.describeNode(names[at])}}
}

func (c *fakeCluster) node(r *http.Request) (int, any) {
	node := c.nodes[r.PathValue("name")]
	if node == nil {
		return http.StatusNotFound, nil
	}
	var patch struct {
		Metadata struct{ Annotations map[string]string }
		Spec     struct{ Unschedulable bool }
	}
	if json.NewDecoder(r.Body).Decode(&patch) == nil {
		node.mark, node.cordonedBy = patch.Metadata.Annotations["kmaster/cordon"], ""
		if patch.Spec.Unschedulable {
			node.cordonedBy = r.URL.Query().Get("fieldManager")
		}
	}
	return http.StatusOK, c.describeNode(r.PathValue("name"))
}

func (c *fakeCluster) step() {
	for _, pod := range slices.Clone(c.pods) {
		switch {
		case c.nodes[pod.node].unreachable:
		case !pod.terminating:
			pod.ready = pod.ready || !c.newPodsFail
		default:
			c.pods = slices.DeleteFunc(c.pods, func(other *fakePod) bool { return other == pod })
			if pod.kind != "" {
				c.add(pod.kind+"/"+pod.owner, "w2").ready = false
			}
		}
	}
}

func (c *fakeCluster) listPods(r *http.Request) (int, any) {
	c.step()
	node := strings.TrimPrefix(r.URL.Query().Get("fieldSelector"), "spec.nodeName=")
	var items []tree
	for _, pod := range c.pods {
		metadata := tree{"name": pod.name, "namespace": "ns", "uid": pod.name, "annotations": pod.annotations}
		if pod.kind != "" {
			metadata["ownerReferences"] = []tree{{"apiVersion": "apps/v1", "kind": pod.kind, "name": pod.owner, "uid": pod.owner, "controller": true}}
		}
		if pod.terminating {
			metadata["deletionTimestamp"] = "2020-01-01T00:00:00Z"
		}
		if node == "" || node == pod.node {
			items = append(items, tree{
				"metadata": metadata, "spec": tree{"nodeName": pod.node, "volumes": pod.volumes},
				"status": tree{"conditions": []tree{{"type": "Ready", "status": map[bool]string{true: "True", false: "False"}[pod.ready]}}},
			})
		}
	}
	return http.StatusOK, tree{"items": items}
}

func (c *fakeCluster) count(owner string) (all, ready int) {
	for _, pod := range c.pods {
		if pod.owner == owner {
			all++
			if pod.ready && !pod.terminating {
				ready++
			}
		}
	}
	return all, ready
}

func (c *fakeCluster) controller(r *http.Request) (int, any) {
	all, _ := c.count(r.PathValue("name"))
	return http.StatusOK, tree{"spec": tree{"replicas": all}}
}

func (c *fakeCluster) remove(r *http.Request) (int, any) {
	var eviction struct{ DeleteOptions struct{ DryRun []string } }
	at := slices.IndexFunc(c.pods, func(pod *fakePod) bool { return pod.name == r.PathValue("name") })
	if json.NewDecoder(r.Body).Decode(&eviction) != nil || at < 0 {
		return http.StatusNotFound, nil
	}
	pod := c.pods[at]
	if _, ready := c.count(pod.owner); r.Method == http.MethodPost && c.minReady[pod.owner] > 0 && ready <= c.minReady[pod.owner] {
		cause := tree{"reason": "DisruptionBudget", "message": "The disruption budget of-" + pod.owner + " needs more pods"}
		return http.StatusTooManyRequests, tree{"message": "Cannot evict", "details": tree{"causes": []tree{cause}}}
	}
	if len(eviction.DeleteOptions.DryRun) == 0 {
		pod.terminating = true
		c.evictions++
		if _, ready := c.count(pod.owner); ready < c.lowest[pod.owner] {
			c.lowest[pod.owner] = ready
		}
	}
	return http.StatusCreated, nil
}

func says(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in\n%s", want, text)
		}
	}
}
