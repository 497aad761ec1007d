package cluster

import (
	"io"
	"log/slog"

	"github.com/hashicorp/go-hclog"
)

// raftLogger passes Raft's errors on to log.
func raftLogger(log *slog.Logger) hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Level: hclog.Off, Output: io.Discard})
	logger.RegisterSink(raftSink{log})
	return logger
}

type raftSink struct{ log *slog.Logger }

func (r raftSink) Accept(_ string, level hclog.Level, message string, args ...any) {
	switch message {
	case "failed to make requestVote RPC", "failed to heartbeat to", "failed to appendEntries to",
		"failed to decode incoming command", "failed to flush response", "peer has newer term, stopping replication":
		return // a master that stops answering is logged once, and so is a new leader
	}
	if level >= hclog.Error {
		r.log.Error("raft: "+message, args...)
	}
}
