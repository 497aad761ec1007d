package minion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/api/transfer"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/durable"
	"kmaster/minion/host"
	"kmaster/minion/store/jobs"
	pb "kmaster/proto/kmaster/v1"
)

// copyFile performs a job that sends a file to its user, or receives one.
func (w *worker) copyFile(ctx context.Context, job string, asked *pb.Copy) *jobs.Record {
	record := jobs.New(job)
	if w.begin(ctx, record) {
		node := w.runCopy(ctx, job, asked)
		w.Log.Info("job ended", "job", job, "status", node.Status)
		w.end(record, wire.EncodeResult(node), false)
	}
	return record
}

// runCopy reports no hash. Masters store the report, and a hash would give a short secret away.
func (w *worker) runCopy(ctx context.Context, job string, asked *pb.Copy) report.Node {
	timeout := cmp.Or(asked.Timeout.AsDuration(), transfer.DefaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	state := report.State{ID: "copy", Function: "cp.push", Name: asked.Path, Status: report.OK, Started: time.Now()}
	move := w.sendFile
	if asked.ToNode {
		state.Function, state.Status, move = "cp.recv", report.Changed, w.receiveFile
	}
	file, err := move(limited, job, asked)
	state.DurationMS = float64(time.Since(state.Started).Microseconds()) / 1000
	switch {
	case err == nil:
		state.Changes = report.Changes{"size": file.Size}
	case ctx.Err() != nil:
		return failed(ctx, err)
	case limited.Err() != nil:
		state.Status, state.Comment = report.Failed, fmt.Sprintf("timed out after %s", timeout)
	default:
		state.Status, state.Comment = report.Failed, err.Error()
	}
	return oneState(state)
}

func (w *worker) sendFile(ctx context.Context, job string, asked *pb.Copy) (transfer.File, error) {
	file, err := w.openToSend(asked.Path)
	if err != nil {
		return transfer.File{}, err
	}
	defer file.Close()
	source, err := transfer.NewSource(file, asked.Path)
	if err != nil {
		return transfer.File{}, err
	}
	stream, err := w.pair(ctx, job)
	if err != nil {
		return transfer.File{}, err
	}
	return source.Send(stream, w.copyProgress)
}

func (w *worker) openToSend(name string) (*os.File, error) {
	node, err := host.New(w.Root, nil)
	if err != nil {
		return nil, err
	}
	content, err := node.View().Open(name)
	if err != nil {
		return nil, err
	}
	opened, err := content.Open()
	if err != nil {
		return nil, err
	}
	file, isFile := opened.(*os.File)
	if !isFile {
		return nil, errors.Join(fmt.Errorf("%s is not on a disk", name), opened.Close())
	}
	return file, nil
}

func (w *worker) receiveFile(ctx context.Context, job string, asked *pb.Copy) (transfer.File, error) {
	into, err := w.createToReceive(asked)
	if host.IsMissing(err) {
		return transfer.File{}, fmt.Errorf("the folder %s does not exist", path.Dir(asked.Path))
	} else if err != nil {
		return transfer.File{}, transfer.ExplainExisting(asked.Path, err)
	}
	defer into.Close()
	stream, err := w.pair(ctx, job)
	if err != nil {
		return transfer.File{}, err
	}
	file, err := transfer.Receive(stream, into, math.MaxInt64, w.copyProgress)
	if err == nil {
		transfer.Confirm(stream)
	}
	return file, transfer.ExplainExisting(asked.Path, err)
}

func (w *worker) createToReceive(asked *pb.Copy) (*durable.NewFile, error) {
	if w.Root != "" {
		if err := durable.MkdirAll(w.Root, 0o755); err != nil {
			return nil, err
		}
	}
	node, err := host.New(w.Root, nil)
	if err != nil {
		return nil, err
	}
	return node.CreateFile(asked.Path, asked.Force)
}

// pair returns a stream to the job's user, which lasts as long as ctx.
func (w *worker) pair(ctx context.Context, job string) (stream transfer.Stream, err error) {
	err = retry(ctx, w.conn, func() (err error) {
		if stream, err = pb.NewCopyServiceClient(w.conn).Transfer(ctx); err == nil {
			_, err = transfer.Pair(stream, job, "")
		}
		return err
	})
	return stream, wire.Plain(err)
}

func (w *worker) copyProgress(done, size int64) {
	w.queue.progress(0, 1, transfer.Size(done)+" of "+transfer.Size(size))
}
