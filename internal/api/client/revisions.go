package client

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/revision"
	"kmaster/internal/salt/tree"
	pb "kmaster/proto/kmaster/v1"
)

// Git is where a tree came from. Commit is empty outside a repository.
type Git struct {
	Commit string `json:"git_commit"`
	Dirty  bool   `json:"git_dirty"`
}

// Revision is an uploaded tree.
type Revision struct {
	ID string `json:"id"`
	Git
	Content      string    `json:"-"` // the same for every checkout of the same files
	User         string    `json:"user"`
	Created      time.Time `json:"created"`
	Files        int       `json:"files"`
	Size         int64     `json:"size"`
	FleetDefault bool      `json:"fleet_default"` // set by Revisions and Preview
	Applied      bool      `json:"applied"`       // whole and with success, so limited operators may apply it

	// Set by Revisions.
	AppliedAt       time.Time `json:"applied_at,omitzero"` // the last time that Applied speaks of
	AppliedBy       string    `json:"applied_by"`
	Job             string    `json:"job"`
	WithSet         bool      `json:"with_set"`
	Nodes           int       `json:"nodes"`            // whose desired state it is now
	PreviousDefault bool      `json:"previous_default"` // the fleet default before the current one
}

func revisionOf(r *pb.Revision, fleetDefault string) Revision {
	return Revision{
		ID: r.GetId(), Git: Git{Commit: r.GetSnapshot().GetGitCommit(), Dirty: r.GetSnapshot().GetGitDirty()},
		Content: r.GetSnapshot().GetContent(), User: r.GetUser(), Created: r.GetCreated().AsTime(), Files: int(r.GetFiles()), Size: r.GetSize(),
		FleetDefault: r.GetId() == fleetDefault, Applied: r.GetApplied(),
	}
}

// Upload stores a tree as a revision, sending only the files that the master lacks. It sends nothing of a tree whose
// states would hand a secret to every node.
func (c *Client) Upload(ctx context.Context, t *tree.Tree, git Git) (Revision, error) {
	packed, err := revision.Pack(t)
	if err != nil {
		return Revision{}, err
	}
	if err := packed.CheckSecrets(); err != nil {
		return Revision{}, err
	}
	packed.Snapshot.GitCommit, packed.Snapshot.GitDirty = git.Commit, git.Dirty
	var created *pb.CreateRevisionResponse
	create := func(onlyIfHeld bool) (err error) {
		created, err = c.api.CreateRevision(ctx, &pb.CreateRevisionRequest{Snapshot: packed.Snapshot, OnlyIfHeld: onlyIfHeld})
		return err
	}
	err = c.retry(ctx, func(heard func()) error {
		// A tree that the master has whole costs one small call, however many files it has.
		if err := create(true); err != nil || created.Revision != nil {
			return err
		}
		missing, err := c.api.MissingBlobs(ctx, &pb.MissingBlobsRequest{Hashes: slices.Collect(maps.Keys(packed.Blobs))})
		if err != nil {
			return err
		}
		if len(missing.Hashes) > 0 {
			if err := c.sendBlobs(ctx, packed, missing.Hashes); err != nil {
				return err
			}
			heard()
		}
		return create(false)
	})
	if err != nil {
		return Revision{}, err
	}
	return revisionOf(created.Revision, ""), nil
}

func (c *Client) sendBlobs(ctx context.Context, packed *revision.Packed, hashes []string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.api.UploadBlobs(ctx)
	if err != nil {
		return err
	}
	for _, hash := range hashes {
		file, ok := packed.Blobs[hash]
		if !ok {
			return errors.New("the master asked for a file that is not in the tree")
		}
		content, err := file.Open()
		if err != nil {
			return err
		}
		err = blob.Send(hash, file.Size, content, func(chunk *pb.BlobChunk) error {
			return stream.Send(&pb.UploadBlobsRequest{Chunk: chunk})
		})
		content.Close()
		if errors.Is(err, io.EOF) {
			break // the master ended the call, and its reply says why
		} else if err != nil {
			return err
		}
	}
	_, err = stream.CloseAndRecv()
	return err
}

// Revisions lists the revisions, newest first.
func (c *Client) Revisions(ctx context.Context) ([]Revision, error) {
	response, err := call(ctx, c, c.api.ListRevisions, &pb.ListRevisionsRequest{})
	revisions := []Revision{}
	for _, r := range response.GetRevisions() {
		listed, history := revisionOf(r, response.GetFleetDefault()), response.History[r.Id]
		listed.AppliedBy, listed.Job, listed.WithSet = history.GetUser(), history.GetJob(), history.GetWithSet()
		listed.Nodes, listed.PreviousDefault = int(history.GetNodes()), history.GetPreviousDefault()
		if history.GetTime() != nil {
			listed.AppliedAt = history.Time.AsTime()
		}
		revisions = append(revisions, listed)
	}
	return revisions, err
}
