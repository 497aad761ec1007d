package undo

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"kmaster/internal/api/report"
	"kmaster/internal/base/durable"
	"kmaster/minion/host"
)

// progress is how far an undo has come. The file exists from before its first change.
type progress struct {
	Version int          `json:"version"`
	Foreign []name       `json:"foreign"` // the paths that others had changed when it began
	Copies  []keptCopy   `json:"copies,omitempty"`
	Outcome *report.Node `json:"outcome,omitempty"`
}

// Unfinished reports whether an undo of the record in dir was cut short. One that a newer kminion began may have been.
func Unfinished(dir string) bool {
	p, err := readProgress(dir)
	return durable.IsNewer(err) || p != nil && p.Outcome == nil
}

// readProgress returns nil if no undo has begun.
func readProgress(dir string) (*progress, error) {
	path := filepath.Join(dir, progressFile)
	data, err := os.ReadFile(path)
	if host.IsMissing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := checkVersion(dir); err != nil {
		return nil, err
	}
	var p progress
	if err := json.Unmarshal(data, &p); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); remove it, and apply the revision that the node should have", path, err)
	}
	return &p, nil
}

func (p *progress) write(dir string) error {
	p.Version = formatVersion
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(dir, progressFile), data, 0o600)
}
