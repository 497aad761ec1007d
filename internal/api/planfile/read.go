package planfile

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
)

// digest stands for a JSON value, whatever its spacing and the order of its keys.
type digest [sha256.Size]byte

// File is a plan that has been read, and is not to be trusted before Verify.
type File struct {
	Head
	path   string
	fields map[string]any
	nodes  map[string]digest
}

// Read reads a plan, holding one node's part at a time.
func Read(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const byteOrderMark = "\ufeff"
	text := bufio.NewReader(file)
	if start, _ := text.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
		_, _ = text.Discard(len(start)) // they have been read
	}
	f, decoder := &File{path: path, fields: map[string]any{}, nodes: map[string]digest{}}, json.NewDecoder(text)
	err = f.decode(decoder)
	if version, _ := f.fields["version"].(float64); version > formatVersion {
		return nil, fmt.Errorf("%s is a plan of version %v, and this kmaster reads version %d; upgrade kmaster", path, version, formatVersion)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged, or is not a plan in UTF-8 JSON: near byte %d: %w", path, decoder.InputOffset(), err)
	}
	data, _ := json.Marshal(f.fields) // they come from JSON
	if err := json.Unmarshal(data, &f.Head); err != nil || f.Version != formatVersion || f.Job == "" || f.Cluster == "" {
		return nil, fmt.Errorf("%s is damaged, or is not a plan that `kmaster apply --dry-run --save-plan` wrote", path)
	}
	return f, nil
}

func (f *File) decode(decoder *json.Decoder) error {
	err := readObject(decoder, func(key string) (err error) {
		if key != "nodes" {
			f.fields[key], err = readValue(decoder, 0)
			return err
		}
		return readObject(decoder, func(id string) error {
			part, err := readValue(decoder, 0)
			f.nodes[id] = digestOf(part)
			return err
		})
	})
	if err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("there is more after its end")
	}
	return nil
}

func readObject(decoder *json.Decoder, member func(key string) error) error {
	if token, err := decoder.Token(); err != nil {
		return err
	} else if token != json.Delim('{') {
		return errors.New("expected {")
	}
	return readMembers(decoder, member)
}

// readMembers refuses a repeated key: a reviewer would read the first, and a program the last.
func readMembers(decoder *json.Decoder, member func(key string) error) error {
	for seen := map[string]bool{}; decoder.More(); {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if seen[key] {
			return fmt.Errorf("the key %.80q is repeated", key)
		}
		seen[key] = true
		if err := member(key); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

func readValue(decoder *json.Decoder, depth int) (any, error) {
	token, err := decoder.Token()
	switch {
	case err != nil:
		return nil, err
	case depth > 2*value.MaxDepth:
		return nil, fmt.Errorf("it is past the nesting limit of %d", 2*value.MaxDepth)
	case token == json.Delim('{'):
		members := map[string]any{}
		return members, readMembers(decoder, func(key string) (err error) {
			members[key], err = readValue(decoder, depth+1)
			return err
		})
	case token == json.Delim('['):
		items := []any{}
		for decoder.More() {
			item, err := readValue(decoder, depth+1)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		_, err := decoder.Token()
		return items, err
	}
	return token, nil
}

func digestOf(v any) digest {
	data, _ := json.Marshal(v) // it comes from JSON
	return sha256.Sum256(data)
}

// asRead returns what Read would make of something that Write has written.
func asRead(v any) (read map[string]any, err error) {
	data, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(data, &read)
	}
	return read, err
}

// Has reports whether the plan covers a node.
func (f *File) Has(node string) bool { _, has := f.nodes[node]; return has }

// Verify refuses a file that says anything else than the record of its dry run.
func (f *File) Verify(record Source) error {
	edited := func(format string, args ...any) error {
		return fmt.Errorf("%s has been edited or damaged: %s; save a new plan", f.path, fmt.Sprintf(format, args...))
	}
	extra := maps.Clone(f.nodes)
	err := record(func(head Head) error {
		recorded, err := asRead(head.complete())
		if err != nil {
			return err
		}
		for _, key := range slices.Concat(slices.Sorted(maps.Keys(recorded)), slices.Sorted(maps.Keys(f.fields))) {
			if want, known := recorded[key]; !known || !reflect.DeepEqual(want, f.fields[key]) {
				return edited("its %.80q is not that of the dry run %s", key, head.Job)
			}
		}
		return nil
	}, func(id string, node report.Node) error {
		recorded, err := asRead(partOf(node))
		if err == nil && digestOf(recorded) != f.nodes[id] { // a limited operator may have saved it
			recorded, err = asRead(partOf(node.Public()))
		}
		delete(extra, id)
		switch {
		case err != nil:
			return err
		case !f.Has(id):
			return edited("it lacks the node %s", id)
		case digestOf(recorded) != f.nodes[id]:
			return edited("its changes for %s are not those of the dry run %s", id, f.Job)
		}
		return nil
	})
	if err == nil && len(extra) > 0 {
		return edited("the node %.253q was not in the dry run %s", slices.Min(slices.Collect(maps.Keys(extra))), f.Job)
	}
	return err
}
