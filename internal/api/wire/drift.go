package wire

// What a minion does about drift.
const (
	DriftOff    = "off"
	DriftReport = "report"
	DriftRepair = "repair"
)

// MaxDriftReport bounds the one report that a master holds of each node.
const MaxDriftReport = 64 << 10
