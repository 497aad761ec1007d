package wire

import (
	"fmt"
	"net"

	"kmaster/internal/base/hostname"
)

// CheckMasterAddress accepts one HOST:PORT, which can go into headers and files as it is.
func CheckMasterAddress(address string) error {
	host, _, _ := net.SplitHostPort(address)
	if _, err := hostname.Clean(host); err == nil {
		if parsed, err := Addresses([]string{address}); err == nil && parsed[0] == address {
			return nil
		}
	}
	return fmt.Errorf("the master address %.80q is not one HOST:PORT, such as master.example.com:4515", address)
}
