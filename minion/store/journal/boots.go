package journal

// pendingBoot is the boot in which a reactor's reaction, which is a reboot, last became pending.
type pendingBoot struct {
	Reactor Reactor `json:"reactor"`
	ID      string  `json:"id"`
}

// NoteBoot records the boot in which a reactor's reactions are pending. A further one takes the record away.
func (j *Journal) NoteBoot(reactor Reactor, id string) {
	if j.boots[reactor] != id {
		j.add(record{Boot: &pendingBoot{reactor, id}})
	}
}

// BootOf returns what NoteBoot has recorded, or "".
func (j *Journal) BootOf(reactor Reactor) string { return j.boots[reactor] }

func (j *Journal) bootRecords() (records []record) {
	for _, reactor := range j.reactors {
		if id := j.boots[reactor]; id != "" && len(j.pending[reactor]) > 0 {
			records = append(records, record{Boot: &pendingBoot{reactor, id}})
		}
	}
	return records
}
