package client

import (
	"context"
	"errors"
	"io"

	"filippo.io/age"

	"kmaster/internal/base/durable"
	pb "kmaster/proto/kmaster/v1"
)

// Backup is what a backup holds.
type Backup struct {
	Nodes     int64 `json:"nodes"`
	Revisions int64 `json:"revisions"`
	Jobs      int64 `json:"jobs"`
	Files     int64 `json:"files"`
	Missing   int64 `json:"missing"` // files that no master had intact
}

// Backup writes the cluster to an encrypted file, which appears only once it is whole. If a master is lost halfway,
// it starts again.
func (c *Client) Backup(ctx context.Context, path string, allowMissing bool, recipients ...age.Recipient) (Backup, error) {
	var s *pb.BackupSummary
	err := c.retry(ctx, func(heard func()) error {
		return durable.Write(path, 0o600, func(file io.Writer) error {
			encrypted, err := age.Encrypt(file, recipients...)
			if err != nil {
				return err
			}
			if s, err = c.receiveBackup(ctx, &pb.BackupRequest{AllowMissing: allowMissing}, encrypted, heard); err != nil {
				return err
			}
			return encrypted.Close()
		})
	})
	return Backup{Nodes: s.GetNodes(), Revisions: s.GetRevisions(), Jobs: s.GetJobs(), Files: s.GetFiles(), Missing: s.GetMissing()}, err
}

func (c *Client) receiveBackup(ctx context.Context, request *pb.BackupRequest, out io.Writer, heard func()) (summary *pb.BackupSummary, err error) {
	err = receive(ctx, pb.NewBackupServiceClient(c.conn).Backup, request, func(response *pb.BackupResponse) error {
		heard()
		summary = response.GetSummary()
		_, err := out.Write(response.GetData())
		return err
	})
	if err == nil && summary == nil {
		err = errors.New("the master ended the backup before it was whole")
	}
	return summary, err
}
