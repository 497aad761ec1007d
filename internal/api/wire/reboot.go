package wire

import "time"

// The limits of a job's reboots on one node.
const (
	// MaxReboots ends a tree that finds a new reason to reboot in each boot.
	MaxReboots = 10
	// DefaultRebootTimeout is how long a job waits for a node once its shutdown is due.
	DefaultRebootTimeout = 15 * time.Minute
	// MaxRebootTimeout bounds that.
	MaxRebootTimeout = 6 * time.Hour
	// MaxRebootDelay is how long a job waits for a shutdown to be due.
	MaxRebootDelay = time.Hour
)
