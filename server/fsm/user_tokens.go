package fsm

import (
	"bytes"
	"slices"
	"time"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// UpgradeUser is who, in the audit log, has done what cluster version 1 left undone.
const UpgradeUser = "kmaster:upgrade"

const revokeAction = "token revoke"

// endTokens revokes the usable tokens that are no longer backed by an admin, and lists each in the audit log.
func (c *change) endTokens(by, request string, unbacked func(*pb.Token) bool) {
	if c.version < 2 {
		return
	}
	for _, id := range sortedKeys(c.tokens) {
		if token := c.tokens[id].Token; checkUsable(token, c.now.AsTime()) == nil && unbacked(token) {
			_ = c.revokeToken(id) // it exists
			entry := &pb.AuditEntry{User: by, Action: revokeAction, Subject: id, Detail: keyValues("made-by", token.User)}
			c.audit.append(&storepb.AuditRecord{Entry: entry, Request: []byte(request)}, c.now, c.version)
		}
	}
}

// endTokensOf is for a user who was removed, is no admin any more, or has had its key replaced.
func (c *change) endTokensOf(name, request string) {
	c.endTokens(c.user, request, func(token *pb.Token) bool { return token.User == name })
}

// endTokensOfFormerAdmins makes up for the removals and demotions of the time before cluster version 2.
func (c *change) endTokensOfFormerAdmins() {
	lost := map[string]time.Time{} // a new key for the built-in admin, or a demotion that was taken back, shows only here
	for _, kept := range c.audit.records {
		if !bytes.Contains(kept.packed, []byte("users ")) {
			continue
		}
		if entry := kept.packed.unpack().Entry; entry.Action == "users remove" || entry.Action == "users set" && entry.Detail != Admin {
			lost[entry.Subject] = entry.Time.AsTime()
		}
	}
	c.endTokens(UpgradeUser, "", func(token *pb.Token) bool {
		user, made := c.users[token.User].GetUser(), token.Created.AsTime()
		backed := user.GetRights().GetRole() == Admin && !user.Created.AsTime().After(made) && !lost[token.User].After(made)
		return token.User != "" && !backed
	})
}

// TokensEndedBy lists the IDs of the tokens that a request to remove or change a user has revoked.
func (s *State) TokensEndedBy(request string) (ids []string) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, kept := range s.audit.records {
		if !bytes.Contains(kept.packed, []byte(request)) {
			continue
		}
		if record := kept.packed.unpack(); string(record.Request) == request && record.Entry.Action == revokeAction {
			ids = append(ids, record.Entry.Subject)
		}
	}
	slices.Sort(ids)
	return ids
}
