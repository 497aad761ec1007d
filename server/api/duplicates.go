package api

import (
	"fmt"
	"strings"
)

// duplicatesError is nil unless several machines, at these addresses, are connected as a node.
func duplicatesError(node string, addresses []string) error {
	if len(addresses) == 0 {
		return nil
	}
	return fmt.Errorf("%d machines have the same identity, %s, and none of them is given a job (they connect from %s): was its data folder copied? "+
		"Stop kminion on each copy, empty its data folder, and enrol it under its own ID", len(addresses), node, strings.Join(addresses, ", "))
}
