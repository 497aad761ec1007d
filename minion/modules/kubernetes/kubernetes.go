// Package kubernetes has the states that act on a cluster through its API.
package kubernetes

import (
	"time"

	"kmaster/minion/state"
)

// Definitions lists the kubernetes functions.
func Definitions() []state.Definition {
	ofCluster := state.Traits{Subject: state.Manifest, Kind: state.Elsewhere, Writing: state.NoText, ReadsOnlyCredentials: true}
	task, ofVersion := ofCluster, ofCluster
	task.Transient = true
	ofVersion.Precondition, ofVersion.Roles = true, map[string]state.Role{"version": state.KubernetesVersion}
	return []state.Definition{
		{Name: "kubernetes.applied", Summary: "Applies a manifest to a cluster, with server-side apply. It deletes no object.",
			Traits: state.Traits{Subject: state.Manifest, Kind: state.Elsewhere, ReadsOnlyCredentials: true},
			New:    func() state.Function { return &applied{Kubeconfig: adminKubeconfig, Wait: 2 * time.Minute} },
			Reach:  state.FilesAndSystem},
		{Name: "kubernetes.drained", Traits: task, Reach: state.FilesAndSystem,
			Summary: "Cordons a Node and evicts its pods within their disruption budgets. DaemonSets' pods and static pods stay.",
			New:     func() state.Function { return &drained{Kubeconfig: adminKubeconfig, Timeout: 5 * time.Minute} }},
		{Name: "kubernetes.uncordoned", Traits: task, Reach: state.FilesAndSystem,
			Summary: "Lifts the cordon that kubernetes.drained has put on a Node. Somebody else's stays.",
			New:     func() state.Function { return &uncordoned{Kubeconfig: adminKubeconfig, Timeout: 2 * time.Minute} }},
		{Name: "kubernetes.pods_restarted", Traits: task, Reach: state.FilesAndSystem,
			Summary: "Replaces every pod that mounts the cluster's CA or a service-account token, a few of each workload at a time and within their disruption budgets.",
			New: func() state.Function {
				return &podsRestarted{CA: "/etc/kubernetes/pki/ca.crt", Kubeconfig: adminKubeconfig, Timeout: 5 * time.Minute}
			}},
		{Name: "kubernetes.compatible", Traits: ofVersion, Reach: state.FilesAndSystem,
			Summary: "Fails if the node cannot go to a version of Kubernetes, by the version skew policy, and warns of removed APIs that are in use.",
			New:     func() state.Function { return &compatible{Kubeconfig: adminKubeconfig, Timeout: time.Minute} }},
		{Name: "kubernetes.absent", Summary: "Deletes objects from a cluster, and waits until they have gone.",
			Traits: state.Traits{Kind: state.Elsewhere, ReadsOnlyCredentials: true},
			New: func() state.Function {
				return &absent{APIVersion: "v1", Kubeconfig: adminKubeconfig, Wait: 2 * time.Minute}
			},
			Reach: state.FilesAndSystem},
		{Name: "kubernetes.authorized", Summary: "Applies the manifest that gives a kubeconfig's user its rights, if need be with a short-lived certificate.",
			Traits: state.Traits{Kind: state.Elsewhere, ReadsOnlyCredentials: true, Roles: map[string]state.Role{"policy": state.PolicyName}},
			New:    func() state.Function { return &authorized{Kubeconfig: adminKubeconfig, Wait: 2 * time.Minute} },
			Reach:  state.FilesAndSystem},
		encryptionDefinition(),
	}
}
