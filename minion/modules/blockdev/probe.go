package blockdev

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"kmaster/minion/host"
	"kmaster/minion/kit/tool"
)

// content is what a device holds.
type content struct {
	fileSystem string // or another signature, such as LVM2_member
	other      string // what else is there, in words
}

// String is empty for a blank device.
func (c content) String() string {
	if c.fileSystem != "" {
		return "data of the type " + c.fileSystem
	}
	return c.other
}

// The exit codes of blkid.
const nothingFound, severalFound = 2, 8

// signatures reads the device itself, since blkid's cache may be stale.
func signatures(ctx context.Context, view host.View, device string) (found content, err error) {
	result, err := tool.Program{Argv: []string{"blkid", "-p", "-o", "export"}}.Ask(ctx, view, device)
	switch {
	case err != nil, result.Code == nothingFound && result.Stderr == "":
		return found, err
	case result.Code == severalFound:
		return content{other: "the signatures of several file systems"}, nil
	}
	for line := range strings.Lines(result.Stdout) {
		switch key, text, _ := strings.Cut(strings.TrimSpace(line), "="); key {
		case "TYPE":
			found.fileSystem = text
		case "PTTYPE":
			found.other = "a partition table (" + text + ")"
		}
	}
	return found, result.Err("blkid")
}

// probe also looks at both ends of a device with no signature, as a damaged or an encrypted one has none.
func probe(ctx context.Context, view host.View, device string) (content, error) {
	found, err := signatures(ctx, view, device)
	if err != nil || found.String() != "" {
		return found, err
	}
	file, err := os.Open(device)
	if err != nil {
		return found, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return found, err
	}
	part := make([]byte, min(size, 1<<20))
	for _, at := range []int64{0, size - int64(len(part))} {
		if _, err := file.ReadAt(part, at); err != nil {
			return found, err
		} else if len(bytes.Trim(part, "\x00")) > 0 {
			return content{other: "data of no known type in its first or last MiB"}, nil
		}
	}
	return found, nil
}

// checkUnused fails for a block device that is mounted or part of another, which Linux does not open exclusively.
func checkUnused(device string) error {
	file, err := os.OpenFile(device, os.O_RDONLY|os.O_EXCL, 0)
	if errors.Is(err, syscall.EBUSY) {
		return fmt.Errorf("%s is in use", device)
	} else if err != nil {
		return err
	}
	return file.Close()
}

func syncDevice(device string) error {
	file, err := os.Open(device)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
