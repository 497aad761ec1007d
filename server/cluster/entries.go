package cluster

import (
	"fmt"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
)

func decodeEntry(entry *raft.Log) (*storepb.Command, error) {
	command, err := fsm.DecodeCommand(entry.Data)
	if err != nil {
		return nil, fmt.Errorf("entry %d of the Raft log: %w", entry.Index, err)
	}
	return command, nil
}

// checkReadable keeps out of the log what a newer master has proposed, and would halt this one.
func checkReadable(command *storepb.Command) error {
	entry, err := proto.Marshal(command)
	if err == nil {
		_, err = fsm.DecodeCommand(entry)
	}
	if err != nil {
		return fmt.Errorf("%w: the leader cannot read the command: %w", ErrNotCommitted, err)
	}
	return nil
}
