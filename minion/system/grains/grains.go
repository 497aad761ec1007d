// Package grains describes a machine under Salt's names, from its own files: no network call, no DNS and no program.
package grains

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

// Collect returns the grains of this machine. An empty id stands for its fully qualified name.
// A grain that the machine does not reveal is left out or empty, as in Salt.
func Collect(id string) *value.Dict {
	return machine{os.DirFS("/")}.collect(id, interfaces())
}

// Load is Collect, with the top-level keys of a YAML or JSON file replacing what was found. The file may be "".
func Load(id, overridesFile string) (*value.Dict, error) {
	overrides, err := readOverrides(overridesFile)
	if err != nil {
		return nil, err
	}
	grains := Collect(id)
	grains.Update(overrides)
	return grains, nil
}

// RefuseAssigned fails if a file sets grains that a master would replace. The file may be "".
func RefuseAssigned(overridesFile string) error {
	overrides, err := readOverrides(overridesFile)
	for _, pair := range [][2]string{{"roles", "--role"}, {"cloud", "--provider"}} {
		if overrides.Has(pair[0]) {
			return diag.At(diag.Pos{File: overridesFile}, "a node cannot set its own grain %s; remove it here, and give %[2]s to "+
				"`kmaster token create` for the node's token, or to `kmaster nodes set` once it is enrolled", pair[0], pair[1])
		}
	}
	return err
}

func readOverrides(overridesFile string) (*value.Dict, error) {
	if overridesFile == "" {
		return value.NewDict(), nil
	}
	data, err := os.ReadFile(overridesFile)
	if err != nil {
		return nil, fmt.Errorf("grains: %w", err)
	}
	return parse(overridesFile, data)
}

func parse(overridesFile string, data []byte) (*value.Dict, error) {
	// YAML 1.1 reads some JSON differently, such as the number 1e3.
	read := codec.LoadYAML
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if json.Valid(data) {
		read = codec.ParseJSON
	}
	parsed, err := read(overridesFile, data)
	if err != nil {
		return nil, err
	}
	overrides, isMapping := parsed.(*value.Dict)
	if !isMapping && parsed != nil {
		return nil, diag.At(diag.Pos{File: overridesFile}, "want a mapping of grains, got a value of type %s", value.TypeName(parsed))
	}
	return overrides, nil
}

// machine is the file system that grains are read from.
type machine struct{ root fs.FS }

// read returns a file's text without surrounding space, or "" if it cannot be read.
func (m machine) read(name string) string {
	data, _ := fs.ReadFile(m.root, name)
	return strings.TrimSpace(string(data))
}

func (m machine) has(name string) bool {
	_, err := fs.Stat(m.root, name)
	return err == nil
}

func (m machine) collect(id string, links []link) *value.Dict {
	grains := value.NewDict("id", id)
	m.addNames(grains, links)
	if id == "" {
		id = value.Str(grains.Get("fqdn"))
		grains.Set("id", id)
	}
	addAddresses(grains, links)
	m.addResolver(grains)
	m.addGateways(grains)
	m.addDistribution(grains, architecture())
	m.addHardware(grains)
	m.addDisks(grains)
	m.addBoot(grains)
	m.addCloudHint(grains)
	m.addSystem(grains)
	hash := sha256.Sum256([]byte(id))
	// Trees choose their syntax by these versions, so they name the Salt whose behaviour we follow.
	grains.Update(value.NewDict(
		"server_id", int(binary.BigEndian.Uint32(hash[len(hash)-4:])&(1<<31-1)),
		"saltversion", "3007.8",
		"saltversioninfo", value.NewList(3007, 8),
		"pythonversion", value.NewList(3, 10, 0, "final", 0),
		"pythonexecutable", "/usr/bin/python3",
		"master", "salt",
	))
	return grains
}

// settings reads lines of the form key<separator>value. The first of a key wins.
func settings(text, separator string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		key, setting, ok := strings.Cut(line, separator)
		key = strings.TrimSpace(key)
		if _, seen := found[key]; ok && !seen {
			found[key] = strings.Trim(strings.TrimSpace(setting), `"'`)
		}
	}
	return found
}
