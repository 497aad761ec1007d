package state

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"kmaster/internal/salt/value"
)

// Mode is a file mode argument. Its digits are octal however they were written: 644, 0644 or '0644'.
type Mode struct {
	Bits  fs.FileMode
	Given bool
	Keep  bool // the word keep: take the source's mode
}

var specialBits = map[uint64]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid, 0o1000: fs.ModeSticky}

// UnmarshalValue implements Unmarshaler.
func (m *Mode) UnmarshalValue(v value.Value) error {
	text := strings.ToLower(strings.Trim(value.Str(v), ` "'`))
	if text == "keep" {
		*m = Mode{Keep: true}
		return nil
	}
	bits, err := strconv.ParseUint(strings.TrimPrefix(text, "0o"), 8, 12)
	if err != nil {
		return fmt.Errorf("%q is not a mode; write up to four octal digits, such as 0644", text)
	}
	*m = Mode{Bits: fs.FileMode(bits) & fs.ModePerm, Given: true}
	for bit, flag := range specialBits {
		if bits&bit != 0 {
			m.Bits |= flag
		}
	}
	return nil
}

// Or returns the mode, or fallback if none was given.
func (m Mode) Or(fallback fs.FileMode) fs.FileMode {
	if m.Given {
		return m.Bits
	}
	return fallback
}

// Octal writes a mode as chmod takes it.
func Octal(mode fs.FileMode) string {
	bits := uint64(mode.Perm())
	for bit, flag := range specialBits {
		if mode&flag != 0 {
			bits |= bit
		}
	}
	return fmt.Sprintf("%04o", bits)
}
