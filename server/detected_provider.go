package server

import (
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
)

// detectedProvider returns the provider in a node's cloud_hint grain, unless the hint is weak or is no name.
func detectedProvider(node *storepb.Node) string {
	grains, err := wire.DecodeGrains(node.GetGrains())
	if err != nil {
		return ""
	}
	hint, _ := grains.Get("cloud_hint").(*value.Dict)
	provider, _ := hint.Get("provider").(string)
	if value.Truth(hint.Get("weak")) || checkProvider(provider) != nil {
		return ""
	}
	return provider
}
