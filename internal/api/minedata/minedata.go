// Package minedata is the stored form of what a node has published in the mine, and how a change applies to it.
package minedata

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
)

// The limits, for each node.
const (
	MaxValue   = 128 << 10
	MaxSize    = 256 << 10
	MaxEntries = 256
	maxName    = 256
	maxAllow   = 4 << 10
)

var errTooLarge = fmt.Errorf("what this node publishes is past the mine limit of %d KiB or %d names; remove some with mine.delete", MaxSize>>10, MaxEntries)

// Encode returns the stored form of a result.
func Encode(result value.Value) ([]byte, error) {
	encoded, err := wire.EncodeValue(value.NewDict("", result))
	if err != nil {
		return nil, err
	}
	if proto.Size(encoded) > MaxValue {
		return nil, fmt.Errorf("the result is past the mine limit of %d KiB for one name", MaxValue>>10)
	}
	return proto.Marshal(encoded)
}

// Decode undoes Encode.
func Decode(data []byte) (value.Value, error) {
	holder, err := wire.DecodeMineAnswer(data)
	return holder.Get(""), err
}

// Check refuses a change that no minion makes, or that is past a limit whatever the node has.
func Check(change *pb.MineChange) error {
	if proto.Size(change) > MaxSize || len(change.GetEntries()) > MaxEntries {
		return errTooLarge
	}
	if name := change.GetDelete(); name != "" {
		if err := CheckName(name); err != nil {
			return err
		}
	}
	for _, entry := range change.GetEntries() {
		if err := checkEntry(entry); err != nil {
			return fmt.Errorf("%.80q: %w", entry.GetName(), err)
		}
	}
	return nil
}

// CheckName refuses a name that a node may not publish under.
func CheckName(name string) error {
	switch {
	case name == "" || len(name) > maxName:
		return fmt.Errorf("a name in the mine must have from 1 to %d bytes", maxName)
	case mine.IsReserved(name):
		return fmt.Errorf("only a master answers for %s", name)
	}
	return nil
}

func checkEntry(entry *pb.MineEntry) error {
	if err := CheckName(entry.GetName()); err != nil {
		return err
	}
	if len(entry.Value) > MaxValue || len(entry.AllowTarget)+len(entry.AllowTargetType)+len(entry.Call) > maxAllow {
		return fmt.Errorf("past the mine limit of %d KiB for a result, or %d KiB for allow_tgt", MaxValue>>10, maxAllow>>10)
	}
	if len(entry.Value) == 0 {
		return nil
	}
	result, err := Decode(entry.Value)
	if err == nil && len(value.SecretTexts(result)) > 0 {
		err = errors.New("the mine cannot hold a secret")
	}
	return err
}

// Apply returns what a change makes of a mine, which it leaves as it is. An empty one is nil.
func Apply(old *pb.Mine, change *pb.MineChange) (*pb.Mine, error) {
	next := &pb.Mine{Deleted: slices.Clone(old.GetDeleted()), Flushed: old.GetFlushed() || change.GetFlush()}
	entries := map[string]*pb.MineEntry{}
	if !change.GetFlush() && !change.GetClear() {
		for _, entry := range old.GetEntries() {
			entries[entry.Name] = entry
		}
	}
	if name := change.GetDelete(); name != "" {
		delete(entries, name)
		next.Deleted = slices.Compact(slices.Sorted(slices.Values(append(next.Deleted, name))))
	}
	if change.GetRefresh() {
		next.Deleted, next.Flushed = nil, false
		maps.DeleteFunc(entries, func(name string, entry *pb.MineEntry) bool {
			listed := slices.ContainsFunc(change.Entries, func(other *pb.MineEntry) bool { return other.GetName() == name })
			return change.Prune && entry.Call != "" && !listed || slices.Contains(change.FromGrains, name)
		})
	}
	for _, entry := range change.GetEntries() {
		if len(entry.GetValue()) > 0 || entry.GetRefused() {
			entries[entry.Name] = entry
		} else if entries[entry.GetName()].GetRefused() {
			delete(entries, entry.Name)
		}
	}
	if next.Flushed {
		next.Deleted = nil
	}
	next.Entries = slices.SortedFunc(maps.Values(entries), func(a, b *pb.MineEntry) int { return strings.Compare(a.Name, b.Name) })
	size := proto.Size(&pb.Mine{Entries: next.Entries})
	switch {
	case size > MaxSize || len(next.Entries) > MaxEntries:
		return nil, errTooLarge
	case len(next.Deleted) > MaxEntries:
		return nil, fmt.Errorf("past the mine limit of %d deleted names between refreshes; call mine.update or mine.flush", MaxEntries)
	case proto.Size(next) == 0:
		return nil, nil
	}
	return next, nil
}

// Differs reports whether a change would be stored.
func Differs(old *pb.Mine, change *pb.MineChange) (bool, error) {
	next, err := Apply(old, change)
	return err == nil && !proto.Equal(old, next), err
}

// Entry returns the entry with a name, or nil.
func Entry(m *pb.Mine, name string) *pb.MineEntry {
	at, found := slices.BinarySearchFunc(m.GetEntries(), name, func(entry *pb.MineEntry, name string) int { return strings.Compare(entry.Name, name) })
	if !found {
		return nil
	}
	return m.Entries[at]
}

// Lookup returns what a search needs to know of a name.
func Lookup(m *pb.Mine, name string) mine.Stored {
	stored := mine.Stored{Deleted: m.GetFlushed() || slices.Contains(m.GetDeleted(), name)}
	if entry := Entry(m, name); entry != nil {
		stored.Call, stored.Refused, stored.Allow = entry.Call, entry.Refused, mine.Allow{Target: entry.AllowTarget, TargetType: entry.AllowTargetType}
		stored.Result = func() (value.Value, error) { return Decode(entry.Value) }
	}
	return stored
}
