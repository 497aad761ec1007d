package client

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/api/transfer"
	"kmaster/internal/base/diag"
	"kmaster/internal/base/durable"
	pb "kmaster/proto/kmaster/v1"
)

// maxTransfers is how many nodes are sent a file at once. The others wait for their turn.
const maxTransfers = 8

// Transfers is the workstation's end of a copy job.
type Transfers struct {
	fetches bool
	timeout time.Duration
	move    func(transfer.Stream) (transfer.File, error)

	mu       sync.Mutex
	outcomes map[string]*outcome // by node, from the start of its transfer
}

// outcome is how a node's transfer has ended here. Until then it is empty.
type outcome struct {
	file transfer.File
	err  error
}

// SendTransfers is for a job that puts a file on nodes. The timeout bounds each transfer.
func SendTransfers(source *transfer.Source, timeout time.Duration) *Transfers {
	return &Transfers{timeout: timeout, move: func(stream transfer.Stream) (transfer.File, error) {
		return source.Send(stream, func(_, _ int64) {})
	}}
}

// FetchTransfers is for a job that fetches a file of at most maxSize bytes, which errors call by its path.
func FetchTransfers(into *durable.NewFile, path string, maxSize int64, timeout time.Duration) *Transfers {
	return &Transfers{fetches: true, timeout: timeout, move: func(stream transfer.Stream) (transfer.File, error) {
		file, err := transfer.Receive(stream, into, maxSize, func(_, _ int64) {})
		return file, transfer.ExplainExisting(path, err)
	}}
}

// FollowCopy is Follow for a copy, whose transfers it serves meanwhile. Each node's report has what was seen here too.
func (c *Client) FollowCopy(ctx context.Context, job Job, t *Transfers, observer Observer) (Job, error) {
	var serving sync.WaitGroup
	defer serving.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	t.outcomes = map[string]*outcome{}
	for range min(job.Counts.Total(), maxTransfers) {
		serving.Go(func() {
			for more := true; more; { // a refusal means that the job has ended, or else the nodes report that nobody came
				more = c.serveOne(ctx, job.ID, t) == nil
			}
		})
	}
	if tell := observer.Node; tell != nil {
		observer.Node = func(id string, node report.Node) error { return tell(id, t.complete(id, node)) }
	}
	return c.Follow(ctx, job, observer)
}

// serveOne waits for a node and runs its transfer. It fails only if it gets no stream.
func (c *Client) serveOne(ctx context.Context, job string, t *Transfers) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	var stream transfer.Stream
	var node string
	err := c.retry(ctx, func(heard func()) (err error) {
		if stream, err = pb.NewCopyServiceClient(c.conn).Serve(ctx); err == nil {
			heard() // a stream may wait for long; Follow gives up on masters that do not serve
			node, err = transfer.Pair(stream, job, "")
		}
		return err
	})
	if err != nil || !t.begin(node) {
		return err
	}
	limit := time.AfterFunc(t.timeout, hangUp)
	file, err := t.move(stream)
	if !limit.Stop() && err != nil {
		err = fmt.Errorf("timed out after %s", t.timeout)
	}
	t.end(node, outcome{file, err}) // before the node hears of it, and reports
	if err == nil && t.fetches {
		transfer.Confirm(stream)
	}
	return nil
}

// begin gives each node one transfer, and a fetch only one in all.
func (t *Transfers) begin(node string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.outcomes[node] != nil || t.fetches && len(t.outcomes) > 0 {
		return false
	}
	t.outcomes[node] = &outcome{}
	return true
}

func (t *Transfers) end(node string, result outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.outcomes[node] = &result
}

// File returns the file that has been moved, if any node's transfer has succeeded.
func (t *Transfers) File() (transfer.File, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, result := range t.outcomes {
		if result.err == nil && result.file.SHA256 != nil {
			return result.file, true
		}
	}
	return transfer.File{}, false
}

// complete adds the hash to a node's report, or the fault that was found here. A node's word that it has sent a file
// counts for nothing.
func (t *Transfers) complete(id string, node report.Node) report.Node {
	t.mu.Lock()
	defer t.mu.Unlock()
	result, succeeded := t.outcomes[id], node.Status == report.NodeOK || node.Status == report.NodeChanged
	var fault error
	switch {
	case result != nil && result.err == nil && result.file.SHA256 != nil:
		for i := range node.States {
			node.States[i].Changes = report.Changes{"size": result.file.Size, "sha256": hex.EncodeToString(result.file.SHA256)}
		}
	case result != nil && result.err != nil && !errors.Is(result.err, transfer.ErrBroken):
		fault = result.err
	case succeeded && (t.fetches || result == nil):
		fault = errors.New("the node reports success, but the file has not been transferred")
	}
	if fault != nil {
		node.Status, node.Errors = report.NodeFailed, append(node.Errors, diag.From(fault)...)
	}
	return node
}
