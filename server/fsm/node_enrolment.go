package fsm

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	storepb "kmaster/proto/kmaster/store/v1"
)

// EnrolmentOf returns what tells a node from every other that has had its ID, or will.
func EnrolmentOf(node *storepb.Node) string {
	hash := sha256.Sum256(fmt.Appendf(nil, "%s %s %d", node.Id, node.TokenId, node.Enrolled.AsTime().UnixNano()))
	return hex.EncodeToString(hash[:8])
}
