// Package inventory is the file that describes a fleet to the offline commands: `kmaster nodes export` writes it,
// and `kmaster diff --inventory` reads it.
package inventory

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

const (
	// Version is the format that this program writes, and the newest that it reads.
	Version = 1
	// MaxSize bounds an inventory file.
	MaxSize = 1 << 30
	// MaxCalls bounds the calls that a node records.
	MaxCalls = 64 << 10
	// maxHiddenCalls bounds them in an inventory, where a hash may be longer than the arguments.
	maxHiddenCalls = 4 * MaxCalls
)

// Node is one node of a fleet.
type Node struct {
	ID       string          `json:"id"`
	Roles    []string        `json:"roles"`
	Provider string          `json:"provider"`
	Grains   json.RawMessage `json:"grains,omitempty"` // an object
	Calls    json.RawMessage `json:"calls,omitempty"`  // a list, as in a --calls file
}

// AllGrains returns the node's grains, with those that a master fixes taken from its id, roles and provider.
func (n Node) AllGrains() (*value.Dict, error) {
	grains := value.NewDict()
	if len(n.Grains) > 0 {
		parsed, err := codec.ParseJSON("grains", n.Grains)
		if err != nil {
			return nil, err
		}
		var isObject bool
		if grains, isObject = parsed.(*value.Dict); !isObject {
			return nil, fmt.Errorf("grains must be an object, not %s", value.TypeName(parsed))
		}
	}
	// The number and addresses are only among the grains, where Assign would clear them.
	fixed, exported := grains.Lookup(nodefacts.Grain)
	nodefacts.Facts{ID: n.ID, Roles: n.Roles, Provider: n.Provider}.Assign(grains)
	if exported {
		grains.Set(nodefacts.Grain, fixed)
	}
	return grains, nil
}

// Write writes an inventory, one node to a line.
func Write(out io.Writer, nodes []Node) error {
	if _, err := fmt.Fprintf(out, `{"version": %d, "nodes": [`, Version); err != nil {
		return err
	}
	separator := ""
	for _, node := range nodes {
		node.Roles = append([]string{}, node.Roles...)
		line, err := json.Marshal(node)
		if err != nil {
			return fmt.Errorf("node %s: %w", node.ID, err)
		}
		if _, err := fmt.Fprintf(out, "%s\n%s", separator, line); err != nil {
			return err
		}
		separator = ","
	}
	_, err := io.WriteString(out, "\n]}\n")
	return err
}

// Read returns the nodes of an inventory file.
func Read(file tree.File) ([]Node, error) {
	whole := diag.Pos{File: file.Origin}
	if file.Size > MaxSize {
		return nil, diag.At(whole, "the file is past the size limit of 1 GiB for an inventory")
	}
	data, err := readText(file)
	if err != nil {
		return nil, err
	}
	var content struct {
		Version int    `json:"version"`
		Nodes   []Node `json:"nodes"`
	}
	// A field that is unknown or of another type does not stop the decoding, so the version of a newer format is still known.
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&content); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, diag.At(whole, "the file ends too soon")
	} else if err == nil && len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		return nil, diag.At(whole, "more text follows the inventory; to join two, put all nodes in one list")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, diag.At(diag.Pos{File: file.Origin, Line: 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))}, "%v", err)
	}
	switch {
	case content.Version > Version:
		return nil, diag.At(whole, "the inventory has version %d, and this kmaster reads up to %d; upgrade it", content.Version, Version)
	case content.Version < 1:
		return nil, diag.At(whole, "this is not an inventory, as it has no version that is a whole number; `kmaster nodes export` writes one")
	case err != nil:
		return nil, diag.At(whole, "%v", err)
	}
	seen := map[string]bool{"": true}
	for i, node := range content.Nodes {
		if seen[node.ID] {
			return nil, diag.At(whole, "node %d needs an id of its own, not %q", i+1, node.ID)
		}
		seen[node.ID] = true
	}
	return content.Nodes, nil
}

func readText(file tree.File) ([]byte, error) {
	reader, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	data, err := io.ReadAll(reader)
	if err != nil {
		return nil, err
	}
	return tree.UTF8(file.Origin, data)
}
