package fsm

import (
	"slices"
	"strings"

	storepb "kmaster/proto/kmaster/store/v1"
)

const (
	maxAuditEntries = 100_000
	maxAuditBytes   = 64 << 20
	// Each rank but the first keeps this part of the limits, however many other entries there are.
	auditReserve = 10
)

// share counts one user's entries of one rank.
type share struct {
	owner
	entries int
}

type owner struct {
	user string
	rank rank
}

func ownerOf(record *storepb.AuditRecord) owner {
	entry := record.GetEntry()
	user, _, _ := strings.Cut(entry.GetUser(), ":") // the bearers of all tokens have one share
	r := rankChange
	if at := slices.IndexFunc(kinds, func(k *kind) bool { return k.action == entry.GetAction() }); at >= 0 {
		r = kinds[at].rank
	} else if entry.GetAction() == renewAction && entry.Subject == entry.User { // which any command may do
		r = rankPing
	}
	return owner{user, r.forUser(record.Limited)}
}

// makeRoom drops entries until the log is within its limits. The newest always stays.
func (l *auditLog) makeRoom(clusterVersion uint32) {
	if clusterVersion < 2 {
		for len(l.records) > maxAuditEntries || l.size > maxAuditBytes && len(l.records) > 1 {
			l.drop(0)
		}
		return
	}
	limit, taken := amount{maxAuditEntries, maxAuditBytes}, amount{}
	for r := range ranks {
		for room := roomFor(limit, taken, limit.over(auditReserve)); l.held[r].exceeds(room); {
			at := l.oldestOfLargestShare(r)
			if at == len(l.records)-1 {
				break
			}
			l.drop(at)
		}
		taken = taken.plus(l.held[r])
	}
}

func (l *auditLog) oldestOfLargestShare(r rank) int {
	most := 0
	for _, s := range l.shares {
		if s.rank == r {
			most = max(most, s.entries)
		}
	}
	return slices.IndexFunc(l.records, func(kept auditRecord) bool { return kept.share.rank == r && kept.share.entries == most })
}

func (l *auditLog) push(record *storepb.AuditRecord) {
	o := ownerOf(record)
	if l.shares[o] == nil {
		l.shares[o] = &share{owner: o}
	}
	kept := auditRecord{packed: packRecord(record), sequence: record.Entry.GetSequence(), share: l.shares[o]}
	l.records = append(l.records, kept)
	l.count(kept, record.NodeSet, +1)
}

func (l *auditLog) drop(at int) {
	kept := l.records[at]
	copy(l.records[1:], l.records[:at])
	l.records[0], l.records = auditRecord{}, l.records[1:]
	l.count(kept, kept.packed.unpack().NodeSet, -1)
}

// count adds an entry to the totals, or takes it off. A list of nodes counts once for each rank that uses it.
func (l *auditLog) count(kept auditRecord, setHash []byte, sign int) {
	r, size := kept.share.rank, len(kept.packed)
	l.size += sign * size
	if set := l.sets[string(setHash)]; set != nil {
		before := set.uses[r]
		set.uses[r] += sign
		if before == 0 || set.uses[r] == 0 {
			size += len(set.record.Nodes)
		}
		if set.uses == [ranks]int{} {
			delete(l.sets, string(setHash))
			l.size -= len(set.record.Nodes)
		}
	}
	l.held[r] = l.held[r].plus(amount{int64(sign), int64(sign * size)})
	kept.share.entries += sign
	if kept.share.entries == 0 {
		delete(l.shares, kept.share.owner)
	}
}
