package etcd

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"kmaster/internal/base/durable"
	"kmaster/minion/host"
	"kmaster/minion/system/process"
)

// checkSum compares a snapshot with the SHA-256 that etcd puts at its end, and returns its size.
func checkSum(name string) (size int64, err error) {
	if info, err := os.Stat(name); err != nil {
		return 0, err
	} else if size = info.Size(); !info.Mode().IsRegular() || size < 512 || size%512 != sha256.Size { // the database has whole pages
		return 0, fmt.Errorf("%s is not a whole etcd snapshot: it does not end in a checksum", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	hash, want := sha256.New(), make([]byte, sha256.Size)
	if _, err := io.CopyN(hash, file, size-sha256.Size); err != nil {
		return 0, err
	}
	if _, err := io.ReadFull(file, want); err != nil {
		return 0, err
	}
	if !bytes.Equal(hash.Sum(nil), want) {
		return 0, fmt.Errorf("the snapshot %s is damaged: its checksum does not match", name)
	}
	return size, nil
}

// etcdCommand has none of the minion's environment, since etcdctl refuses a flag that a variable sets too.
func etcdCommand(argv ...string) process.Command {
	return process.Command{Argv: argv, CleanEnv: true, Env: []string{"PATH=" + os.Getenv("PATH")}}
}

// snapshotStatus is what etcd's own check of a snapshot's database says.
type snapshotStatus struct {
	Revision int64 `json:"revision"`
}

func checkDatabase(ctx context.Context, live *host.Live, name string) (status snapshotStatus, err error) {
	result, err := live.Run(ctx, etcdCommand("etcdutl", "snapshot", "status", "--write-out=json", name))
	if err == nil {
		err = result.Err("etcdutl snapshot status")
	}
	if err == nil {
		err = json.Unmarshal([]byte(result.Stdout), &status)
	}
	return status, err
}

// requireSpace leaves as much free as it asks for, since a full disk would stop etcd.
func requireSpace(folder string, size int64) error {
	free, _, err := durable.Space(folder)
	if err != nil {
		return err
	}
	if free < 2*size {
		return fmt.Errorf("%s has %d MiB free, and needs twice the %d MiB of etcd's database", folder, free>>20, size>>20)
	}
	return nil
}
