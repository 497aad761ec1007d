package server

import (
	"io"
	"path/filepath"

	"kmaster/internal/base/datadir"
	"kmaster/internal/base/durable"
	"kmaster/server/backup"
	"kmaster/server/cluster"
)

// Restore makes a lone master's data folder from a backup. It calls open only once the folder is known to be free.
func Restore(dir string, open func() (io.Reader, error)) (contents *backup.Contents, err error) {
	err = datadir.Build(dir, "kmaster", dataVersion, func() error {
		archive, err := open()
		if err != nil {
			return err
		}
		contents, err = unpackBackup(archive, dir)
		return err
	})
	return contents, err
}

func unpackBackup(archive io.Reader, dir string) (*backup.Contents, error) {
	blobs, err := openBlobs(dir, "blobs")
	if err != nil {
		return nil, err
	}
	packs, err := openBlobs(dir, "results")
	if err != nil {
		return nil, err
	}
	contents, err := backup.Read(archive, blobs, packs)
	if err != nil {
		return nil, err
	}
	if err := durable.WriteFile(filepath.Join(dir, sealFile), contents.SealKey, 0o600); err != nil {
		return nil, err
	}
	raftDir, err := datadir.Sub(dir, "raft")
	if err != nil {
		return nil, err
	}
	return contents, cluster.Restore(raftDir, contents.State)
}
