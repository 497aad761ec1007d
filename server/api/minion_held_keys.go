package api

import (
	"errors"
	"fmt"
	"strings"

	"kmaster/internal/api/pki"
	"kmaster/internal/salt/top"
	pb "kmaster/proto/kmaster/v1"
)

const (
	maxHeldKeys = 256
	// These bound the names of states that are kept for the preview of a rotation.
	maxReactionText = 80
	maxReactions    = 8 << 10
)

// checkedKeys bounds what a node says of the keys that it holds. Past the limit it counts as not having said.
func checkedKeys(held *pb.HeldKeys) (*pb.HeldKeys, error) {
	var checked *pb.HeldKeys
	if held != nil && len(held.Keys) <= maxHeldKeys {
		checked = &pb.HeldKeys{}
	}
	room := maxReactions
	bounded := func(names []string) (kept []string) {
		for _, name := range names {
			name = strings.ToValidUTF8(fmt.Sprintf("%.*s", maxReactionText, name), "?")
			if room -= len(name) + 1; room < 0 {
				return append(kept, "and more")
			}
			kept = append(kept, name)
		}
		return kept
	}
	for _, key := range held.GetKeys() {
		if kind, name := pki.SplitKeyID(key.Id); kind != pki.CAKind && kind != pki.SharedKind || !top.IsPlainName(name) {
			return nil, errors.New("the node reported an invalid name of a key")
		}
		if checked != nil {
			checked.Keys = append(checked.Keys, &pb.HeldKey{Id: key.Id, OnTrust: bounded(key.OnTrust), OnReissue: bounded(key.OnReissue)})
		}
	}
	return checked, nil
}
