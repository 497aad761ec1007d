package mount

import "golang.org/x/sys/unix"

// memory returns the bytes of RAM that the kernel counts. In a container, /proc/meminfo may give the container's.
func memory() uint64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)                          // it fails only for a bad address
	return uint64(info.Totalram) * uint64(info.Unit) //nolint:unconvert // narrower on some systems
}
