package cluster

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/hashicorp/raft"
)

// bbolt has no checksum for what it stores, so each entry of the log gets one on its way to the disk, in a field that
// Raft leaves to its user. It never leaves this master. Entries from before cluster version 2 may have none.

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksumOf(entry *raft.Log) []byte {
	head := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64([]byte{byte(entry.Type)}, entry.Index), entry.Term)
	return binary.BigEndian.AppendUint32(nil, crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, entry.Data))
}

func withChecksums(entries []*raft.Log) []*raft.Log {
	summed := make([]*raft.Log, len(entries))
	for i, entry := range entries {
		own := *entry
		own.Extensions, summed[i] = checksumOf(entry), &own
	}
	return summed
}

func readEntry(log raft.LogStore, index uint64, into *raft.Log) error {
	*into = raft.Log{} // or a field that is missing would keep its value
	if err := log.GetLog(index, into); err != nil {
		return err
	}
	if into.Index != index || len(into.Extensions) > 0 && !bytes.Equal(into.Extensions, checksumOf(into)) {
		return fmt.Errorf("entry %d of the Raft log does not match its checksum", index)
	}
	into.Extensions = nil
	return nil
}
