// Package kmaster holds the Kubernetes tree that `kmaster init` writes out.
package kmaster

import "embed"

// Tree is top.sls.yaml, states/ and pillar/.
//
//go:embed top.sls.yaml states pillar
var Tree embed.FS
