package fsm

import (
	"bytes"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// OwnCAName is the name of the cluster's own CA among the keys, and OwnCA its ID.
const (
	OwnCAName = "kmaster"
	OwnCA     = pki.OwnKind + "/" + OwnCAName
)

// RotationUser is who, in the audit log, has revoked the tokens that pinned a replaced CA.
const RotationUser = "kmaster:rotation"

// maxFormerCAs bounds the CAs by which a master knows the token in its settings as one of its own cluster.
const maxFormerCAs = 256

// NewestGeneration returns the generation of the newest CA that the cluster trusts.
func NewestGeneration(authority *storepb.Authority) uint32 {
	if authority.GetNext() != nil {
		return authority.Generation + 1
	}
	return authority.GetGeneration()
}

func (c *change) changeAuthority(command *storepb.ChangeAuthority) error {
	if !c.rotationIsIn(command.Rotation, OwnCA, command.Phase) || c.authority.Rotation == command.Rotation && c.authority.Phase == command.Phase {
		return nil
	}
	authority := proto.CloneOf(c.authority)
	authority.Edition++
	authority.Rotation, authority.Phase, authority.ConfirmedBy = command.Rotation, command.Phase, nil
	if command.Phase == pb.RotationPhase_ROTATION_PHASE_TRUST {
		authority.Next = command.Next
	}
	switch {
	case authority.Next == nil:
		return Refuse("the rotation has made no new CA")
	case command.Phase == pb.RotationPhase_ROTATION_PHASE_REISSUE:
		c.woken = append(c.woken, sortedKeys(c.nodes)...)
	case command.Phase == pb.RotationPhase_ROTATION_PHASE_DROP:
		if err := c.dropAuthority(authority, command); err != nil {
			return err
		}
	}
	c.authority = authority
	return nil
}

// dropAuthority puts the next CA in the present one's place. Every token ends, since one that pins the new CA cannot be
// told from one that was made with the old CA's key.
func (c *change) dropAuthority(authority *storepb.Authority, command *storepb.ChangeAuthority) error {
	leftOut := slices.Sorted(slices.Values(command.LeftOut))
	for _, id := range sortedKeys(c.nodes) {
		if _, allowed := slices.BinarySearch(leftOut, id); !allowed && c.nodes[id].CaGeneration <= authority.Generation {
			return Refuse("the node %s has yet to get a certificate from the new CA", id)
		}
	}
	authority.Former = slices.Insert(authority.Former[:min(len(authority.Former), maxFormerCAs-1)], 0, authority.Certificate)
	authority.Certificate, authority.SealedKey, authority.Next = authority.Next.Certificate, authority.Next.SealedKey, nil
	authority.Generation++
	c.endTokens(RotationUser, command.Rotation, func(*pb.Token) bool { return true })
	return nil
}

func (c *change) confirmAuthority(confirm *storepb.ConfirmAuthority) {
	known := c.authority
	if known.GetRotation() != confirm.Rotation || known.GetPhase() != confirm.Phase || slices.Contains(known.GetConfirmedBy(), confirm.Master) {
		return
	}
	c.authority = proto.CloneOf(known)
	c.authority.ConfirmedBy = slices.DeleteFunc(append(c.authority.ConfirmedBy, confirm.Master), func(id string) bool {
		return FindMember(c.roster, id).GetStatus() == Removed
	})
}

func (c *change) recordReissue(record *storepb.RecordReissue) {
	if record.CaGeneration > NewestGeneration(c.authority) {
		return
	}
	if node := c.nodes[record.GetNode()]; node != nil && node.CaGeneration < record.CaGeneration && bytes.Equal(node.KeyHash, record.Replaces) {
		node = c.editNode(node.Id)
		node.KeyHash, node.CaGeneration = record.KeyHash, record.CaGeneration
	}
	if user := c.users[record.GetUser()]; user != nil && user.CaGeneration < record.CaGeneration && bytes.Equal(user.KeyHash, record.Replaces) {
		user = proto.CloneOf(user)
		user.CaGeneration = record.CaGeneration
		c.users[record.GetUser()] = user
		entry := &pb.AuditEntry{User: record.GetUser(), Action: renewAction, Subject: record.GetUser(), Detail: "with the new CA"}
		c.audit.append(&storepb.AuditRecord{Entry: entry}, c.now, c.version)
	}
}
