package re

import (
	"fmt"
	"strconv"
	"strings"
)

var namedFlags = map[string]Flags{
	"IGNORECASE": IgnoreCase, "I": IgnoreCase, "MULTILINE": Multiline, "M": Multiline, "DOTALL": DotAll, "S": DotAll, "VERBOSE": Verbose, "X": Verbose,
}

// ParseFlags combines flags that are given by name or by number.
func ParseFlags(names []string) (Flags, error) {
	var all Flags
	for _, name := range names {
		flags, known := namedFlags[strings.ToUpper(name)]
		if number, err := strconv.Atoi(name); err == nil {
			flags = Flags(number)
			known = flags&^(IgnoreCase|Multiline|DotAll|Verbose) == 0
		}
		if !known {
			return 0, fmt.Errorf("%s is not one of IGNORECASE, MULTILINE, DOTALL and VERBOSE", name)
		}
		all |= flags
	}
	return all, nil
}
