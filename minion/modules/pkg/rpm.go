package pkg

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"kmaster/internal/salt/funcs"
	"kmaster/minion/host"
	"kmaster/minion/system/process"
)

const (
	maxRPMHeader = 64 << 20

	tagName, tagVersion, tagRelease, tagEpoch, tagArch = 1000, 1001, 1002, 1003, 1022
)

// rpmListing prints the native architecture, the packages and what they provide. Symbols and libraries are left
// out: they are not names, and one kernel provides more of them than a command may print.
const rpmListing = `set -e
rpm --eval '%{_arch}'
rpm -qa --qf 'is %{NAME}.%{ARCH} %{EPOCHNUM}:%{VERSION}-%{RELEASE}\n'
rpm -qa --qf '[provides %{=NAME}.%{=ARCH} %{PROVIDENAME}\n]' | sed '/[(]/d'`

func (dnf) compare(a, b string) int { return funcs.CompareRPMVersions(a, b) }

// rpmVersion leaves out an epoch of 0, as Salt does.
func rpmVersion(full string) string { return strings.TrimPrefix(full, "0:") }

// installed takes the newest of a package that is installed in several versions, as kernels are.
func (d dnf) installed(ctx context.Context, view host.View) (inventory, error) {
	result, err := view.Query(ctx, process.Command{Argv: []string{"sh", "-c", rpmListing}, Env: dnfEnv})
	if err != nil {
		return inventory{}, err
	}
	text, err := result.Whole("rpm")
	if err != nil {
		return inventory{}, err
	}
	locks, err := readLocks(view)
	if err != nil {
		return inventory{}, err
	}
	inv := inventory{packages: map[string]record{}, tidy: true}
	inv.native, text, _ = strings.Cut(text, "\n")
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) != 3 {
			continue
		}
		name := inv.key(fields[1])
		r := inv.packages[name]
		if fields[0] == "provides" {
			r.provides = append(r.provides, fields[2])
		} else if r.version == "" || d.compare(fields[2], r.version) > 0 {
			r.version, r.held = rpmVersion(fields[2]), locks.holds(fields[1], fields[2])
		}
		inv.packages[name] = r
	}
	return inv, nil
}

// inspect reads the second header of an .rpm, which follows a fixed lead and the signature's header.
func (dnf) inspect(content host.Content) (name, version string, err error) {
	file, err := content.Open()
	if err != nil {
		return "", "", err
	}
	defer file.Close()
	lead := make([]byte, 96)
	if _, err := io.ReadFull(file, lead); err != nil || !bytes.HasPrefix(lead, []byte("\xed\xab\xee\xdb")) {
		return "", "", errors.New("it does not begin like an .rpm file")
	}
	if _, err := readRPMHeader(file, 8); err != nil {
		return "", "", err
	}
	tags, err := readRPMHeader(file, 1)
	text := func(tag uint32) []byte {
		text, _, _ := bytes.Cut(tags[tag], []byte{0})
		return text
	}
	var epoch uint32
	if len(tags[tagEpoch]) >= 4 {
		epoch = binary.BigEndian.Uint32(tags[tagEpoch])
	}
	return fmt.Sprintf("%s.%s", text(tagName), text(tagArch)), rpmVersion(fmt.Sprintf("%d:%s-%s", epoch, text(tagVersion), text(tagRelease))), err
}

// readRPMHeader returns, for each tag, the header's data from that tag's value on.
func readRPMHeader(file io.Reader, alignment int64) (map[uint32][]byte, error) {
	const entrySize = 16
	var intro struct{ Magic, Reserved, Entries, Size uint32 }
	if err := binary.Read(file, binary.BigEndian, &intro); err != nil {
		return nil, err
	}
	indexSize := int64(intro.Entries) * entrySize
	size := (indexSize + int64(intro.Size) + alignment - 1) / alignment * alignment
	if intro.Magic != 0x8eade801 || size > maxRPMHeader {
		return nil, errors.New("its header is damaged")
	}
	header := make([]byte, size)
	if _, err := io.ReadFull(file, header); err != nil {
		return nil, err
	}
	tags, data := map[uint32][]byte{}, header[indexSize:]
	for entry := range slices.Chunk(header[:indexSize], entrySize) {
		tags[binary.BigEndian.Uint32(entry)] = data[min(int64(binary.BigEndian.Uint32(entry[8:])), int64(len(data))):]
	}
	return tags, nil
}
