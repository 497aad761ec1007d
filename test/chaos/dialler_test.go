package chaos

import (
	"encoding/binary"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// dialler names the party that holds the other end of a connection, or returns "".
func (n *network) dialler(conn net.Conn) string {
	inode, err := socketInode(conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr))
	if err != nil {
		return "" // it has hung up
	}
	n.mu.Lock()
	pids := maps.Clone(n.pids)
	n.mu.Unlock()
	for party, pid := range pids {
		if holds(pid, fmt.Sprintf("socket:[%d]", inode)) {
			return party
		}
	}
	return ""
}

// socketInode asks sock_diag(7) for one socket. Reading all of /proc/net/tcp for each connection would swamp the relays.
func socketInode(local, remote *net.TCPAddr) (uint32, error) {
	const inodeOffset = unix.NLMSG_HDRLEN + 68 // in struct inet_diag_msg
	request := struct {
		unix.NlMsghdr
		Family, Protocol, _, _ uint8
		States                 uint32
		Ports                  [4]byte
		Local, Remote          [16]byte
		Interface              uint32
		Cookie                 uint64
	}{Family: unix.AF_INET, Protocol: unix.IPPROTO_TCP, States: ^uint32(0), Cookie: ^uint64(0)}
	request.NlMsghdr = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	binary.BigEndian.PutUint32(request.Ports[:], uint32(local.Port)<<16|uint32(remote.Port))
	copy(request.Local[:], local.IP.To4())
	copy(request.Remote[:], remote.IP.To4())

	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0, err
	}
	kernel := os.NewFile(uintptr(fd), "sock_diag")
	defer kernel.Close()
	if err := binary.Write(kernel, binary.NativeEndian, request); err != nil {
		return 0, err
	}
	reply := make([]byte, 1024)
	if _, err := kernel.Read(reply); err != nil {
		return 0, err
	}
	if binary.NativeEndian.Uint16(reply[4:]) == unix.NLMSG_ERROR {
		return 0, unix.Errno(-int32(binary.NativeEndian.Uint32(reply[unix.NLMSG_HDRLEN:])))
	}
	return binary.NativeEndian.Uint32(reply[inodeOffset:]), nil
}

func holds(pid int, socket string) bool {
	dir, err := os.Open(fmt.Sprintf("/proc/%d/fd", pid))
	if err != nil {
		return false // it has ended
	}
	defer dir.Close()
	fds, _ := dir.Readdirnames(0)
	target := make([]byte, len(socket)+1)
	return slices.ContainsFunc(fds, func(fd string) bool {
		size, err := unix.Readlinkat(int(dir.Fd()), fd, target)
		return err == nil && string(target[:size]) == socket
	})
}
