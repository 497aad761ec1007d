package fsm

// rank says which history makes way first: jobs and audit entries never push out those of a lower number. So nothing
// that is free to repeat can be used to erase what was done to the fleet.
type rank int

const (
	rankChange  rank = iota
	rankLimited      // what a limited operator has done
	rankDryRun
	rankPing
	ranks
)

// forUser keeps what a limited operator has done from pushing out what others have.
func (r rank) forUser(limited bool) rank {
	if limited {
		return max(r, rankLimited)
	}
	return r
}

// amount measures history in the two ways that limit it: by number, and by results or bytes.
type amount struct{ count, size int64 }

func (a amount) plus(b amount) amount { return amount{a.count + b.count, a.size + b.size} }

func (a amount) over(n int64) amount { return amount{a.count / n, a.size / n} }

// roomFor returns what a rank may take: what those before it have left of a limit, or else its reserve.
func roomFor(limit, taken, reserve amount) amount {
	return amount{max(limit.count-taken.count, reserve.count), max(limit.size-taken.size, reserve.size)}
}

func (a amount) exceeds(room amount) bool { return a.count > room.count || a.size > room.size }
