package pkg

import (
	"time"
)

// defaultLockTimeout is how long states and functions wait while another program holds the package manager's lock.
const defaultLockTimeout = 5 * time.Minute
