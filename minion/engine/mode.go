package engine

// Mode is the kind of a run.
type Mode int

const (
	// Apply runs every state, and changes the node.
	Apply Mode = iota
	// DryRun plans every state, and changes nothing.
	DryRun
	// Preview is a dry run with no node behind it, which shows what each state would write if it ran:
	// guards and failed requisites hold nothing back.
	Preview
	// CheckDrift is a dry run of the states that Options.Only selects. Each is checked by itself, with no reactions
	// but those that are pending from an earlier run.
	CheckDrift
	// RepairDrift applies the states that Options.Only selects, and their reactions.
	RepairDrift
	// RenewCertificates applies the certificates, their reactions, and the health checks of what reacts.
	RenewCertificates
	// RotateKeys is RenewCertificates for the CAs and shared keys too.
	RotateKeys
)

// IsDry reports whether a run changes nothing.
func (m Mode) IsDry() bool { return m == DryRun || m == Preview || m == CheckDrift }

// IsPartial reports whether a run selects some states. The others count as unchanged, and are left out of its result.
func (m Mode) IsPartial() bool { return m == CheckDrift || m == RepairDrift || m.renews() }

func (m Mode) renews() bool { return m == RenewCertificates || m == RotateKeys }
