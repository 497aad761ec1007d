package disk

import (
	"context"
	"regexp"

	"kmaster/minion/host"
	"kmaster/minion/system/process"
)

// fileSystem is a row of df.
type fileSystem struct {
	device, point string
	figures       []string // total, used, free, and the percentage used
}

// The device and the mount point may both have spaces.
var dfRow = regexp.MustCompile(`(?m)^(.+?) +([\d-]+) +([\d-]+) +([\d-]+) +(\d+%|-) +(/.*)$`)

func df(ctx context.Context, view host.View, flags string) ([]fileSystem, error) {
	result, err := view.Query(ctx, process.Command{Argv: []string{"df", "-P" + flags}, Env: []string{"LC_ALL=C"}})
	if err != nil {
		return nil, err
	}
	// df fails if it may not look at one mount, such as a user's FUSE, and still lists the others.
	if dfRow.MatchString(result.Stdout) {
		result.Code = 0
	}
	text, err := result.Whole("df")
	var all []fileSystem
	for _, row := range dfRow.FindAllStringSubmatch(text, -1) {
		all = append(all, fileSystem{device: row[1], point: row[6], figures: row[2:6]})
	}
	return all, err
}
