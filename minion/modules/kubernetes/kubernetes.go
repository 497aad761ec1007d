// Package kubernetes has the states that act on a cluster through its API.
package kubernetes

import (
	"time"

	"kmaster/minion/state"
)

// Definitions lists the kubernetes functions.
func Definitions() []state.Definition {
	return []state.Definition{
		{Name: "kubernetes.applied", Summary: "Applies a manifest to a cluster, with server-side apply. It deletes no object.",
			Traits: state.Traits{Subject: state.Manifest, Kind: state.Elsewhere, ReadsOnlyCredentials: true},
			New:    func() state.Function { return &applied{Kubeconfig: adminKubeconfig, Wait: 2 * time.Minute} },
			Reach:  state.FilesAndSystem},
	}
}
