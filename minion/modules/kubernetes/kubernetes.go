// Package kubernetes has the states that act on a cluster through its API.
package kubernetes

import (
	"time"

	"kmaster/minion/state"
)

// Definitions lists the kubernetes functions.
func Definitions() []state.Definition {
	onNode := state.Traits{Subject: state.Manifest, Kind: state.Elsewhere, Writing: state.NoText, ReadsOnlyCredentials: true}
	return []state.Definition{
		{Name: "kubernetes.applied", Summary: "Applies a manifest to a cluster, with server-side apply. It deletes no object.",
			Traits: state.Traits{Subject: state.Manifest, Kind: state.Elsewhere, ReadsOnlyCredentials: true},
			New:    func() state.Function { return &applied{Kubeconfig: adminKubeconfig, Wait: 2 * time.Minute} },
			Reach:  state.FilesAndSystem},
		{Name: "kubernetes.drained", Traits: onNode, Reach: state.FilesAndSystem,
			Summary: "Cordons a Node and evicts its pods within their disruption budgets. DaemonSets' pods and static pods stay.",
			New:     func() state.Function { return &drained{Kubeconfig: adminKubeconfig, Timeout: 5 * time.Minute} }},
		{Name: "kubernetes.uncordoned", Traits: onNode, Reach: state.FilesAndSystem,
			Summary: "Lifts the cordon that kubernetes.drained has put on a Node. Somebody else's stays.",
			New:     func() state.Function { return &uncordoned{Kubeconfig: adminKubeconfig, Timeout: 2 * time.Minute} }},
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
