// Package planfile writes a saved plan as JSON for people to review, and tells whether a file still says what
// the masters have recorded. A node is held to that record, so the file binds only because it is compared with it.
package planfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/base/durable"
)

const formatVersion = 1

// Head is what a plan fixes for all its nodes.
type Head struct {
	Version  int       `json:"version"`
	Cluster  string    `json:"cluster"` // the hash of its CA
	Job      string    `json:"job"`     // the dry run
	User     string    `json:"user"`
	Created  time.Time `json:"created"`
	Revision string    `json:"revision"`
	SLS      []string  `json:"sls"` // empty for the top file
	Set      []string  `json:"set"` // the keys; the masters keep the values sealed
	Prune    bool      `json:"prune"`
	Target   string    `json:"target"`
	LeftOut  int       `json:"offline_nodes_left_out"`
}

// Source hands over the record of a dry run: its head, and then each node's result, sorted by ID.
type Source func(head func(Head) error, node func(id string, node report.Node) error) error

type part struct {
	Changes  []change        `json:"changes"`
	Orphans  []report.Orphan `json:"orphans,omitempty"`
	Warnings diag.List       `json:"warnings,omitempty"`
}

type change struct {
	ID           string             `json:"id"`
	SLS          string             `json:"sls"`
	Function     string             `json:"function"`
	Name         string             `json:"name"`
	Status       report.StateStatus `json:"status"`
	Comment      string             `json:"comment"`
	Changes      report.Changes     `json:"changes"`
	Irreversible bool               `json:"irreversible,omitempty"`
	Fingerprint  string             `json:"fingerprint,omitempty"`
}

func partOf(node report.Node) part {
	p := part{Changes: []change{}, Orphans: node.Orphans, Warnings: node.Warnings}
	for _, s := range node.States {
		if s.Changing() {
			p.Changes = append(p.Changes, change{s.ID, s.SLS, s.Function, s.Name, s.Status, s.Comment, inLines(s.Changes), s.Irreversible, s.Fingerprint})
		}
	}
	return p
}

// inLines turns each diff into a list of lines, which JSON shows one below the other.
func inLines(changes report.Changes) report.Changes {
	readable := make(report.Changes, len(changes))
	for key, v := range changes {
		if nested, ok := v.(report.Changes); ok {
			v = inLines(nested)
		} else if diff, ok := v.(string); ok && key == "diff" {
			v = strings.Split(strings.TrimSuffix(diff, "\n"), "\n")
		}
		readable[key] = v
	}
	return readable
}

func (h Head) complete() Head {
	h.Version, h.SLS, h.Set = formatVersion, append([]string{}, h.SLS...), append([]string{}, h.Set...)
	return h
}

// Write saves a plan whole or not at all, one node at a time. It is private, as its diffs may be of private files.
func Write(path string, source Source) error {
	return durable.Write(path, 0o600, func(file io.Writer) error {
		w, separator := bufio.NewWriter(file), ""
		err := source(func(head Head) error {
			data, err := report.JSON(head.complete(), "")
			fmt.Fprintf(w, "%s,\n  \"nodes\": {", bytes.TrimSuffix(data, []byte("\n}")))
			return err
		}, func(id string, node report.Node) error {
			data, err := report.JSON(partOf(node), "    ")
			fmt.Fprintf(w, "%s\n    %q: %s", separator, id, data) // IDs are plain ASCII
			separator = ","
			return err
		})
		if err != nil {
			return err
		}
		fmt.Fprint(w, "\n  }\n}\n")
		return w.Flush()
	})
}
