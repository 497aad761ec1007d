//go:build chaos

package chaos

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/encoding/protodelim"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/minion/store"
	"kmaster/minion/store/jobs"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// awaitEnds waits for every job to end, and for results that are still on their way.
func (w *workload) awaitEnds() {
	inBatches(w.cluster, w.jobs, func(j *job) {
		w.await("job "+j.id+" ends", func(ctx context.Context) error {
			final, err := w.masters[0].report(ctx, j)
			if final.status == report.JobRunning {
				return fmt.Errorf("it stands at %v", final.nodes)
			}
			return err
		})
	})
	w.watchers.Wait()
	for _, d := range slices.Concat(w.live, w.staged) {
		w.await(d.name+" has delivered its results", func(context.Context) error {
			kept, err := os.ReadDir(d.path("outbox"))
			kept = slices.DeleteFunc(kept, func(entry os.DirEntry) bool { // a record stays while its job can be undone
				record, _ := jobs.Read(store.Dir(d.path("")), entry.Name())
				return record != nil && record.Phase == jobs.Delivered
			})
			if len(kept) > 0 {
				return fmt.Errorf("its outbox holds %v", kept)
			}
			return err
		})
	}
}

// applyEveryRevision does so once for each master, on a new node that has no cache and can reach no other master.
func (w *workload) applyEveryRevision() {
	var fresh []*daemon
	for _, m := range w.masters {
		name := "fresh-at-" + m.name
		w.network.sever(oneWay([]string{name}, names(w.mastersBut(m)...), false))
		fresh = append(fresh, w.startStaged(name))
	}
	w.awaitMinions()
	user := w.connect()
	defer user.Close()
	inBatches(w.cluster, w.revisions, func(r upload) {
		head, err := user.Submit(w.ctx, client.Spec{Kind: client.Apply, Revision: r.id, Target: "fresh-*", Wait: timeLimit})
		if err == nil {
			ctx, cancel := context.WithTimeout(w.ctx, timeLimit)
			head, err = user.Follow(ctx, head, client.Observer{})
			cancel()
		}
		for _, d := range fresh {
			if err != nil || head.Status != report.JobSucceeded || w.read("roots", d.name, "srv", r.tag) != content(r.tag) {
				w.fail("revision %s cannot be applied on %s: job %s is %s (error: %v)", r.id, d.name, head.ID, head.Status, err)
			}
		}
	})
}

func inBatches[T any](c *cluster, items []T, do func(T)) {
	for batch := range slices.Chunk(items, 16) {
		each(batch, do)
		c.must(c.ctx.Err())
	}
}

func (c *cluster) read(names ...string) string {
	text, err := os.ReadFile(c.path(names...))
	if !errors.Is(err, fs.ErrNotExist) {
		c.must(err)
	}
	return string(text)
}

// gatherReports asks every master for every job.
func (w *workload) gatherReports() {
	inBatches(w.cluster, w.jobs, func(j *job) {
		j.reports = map[string]finalReport{}
		for _, m := range w.masters {
			w.await(m.name+" shows job "+j.id, func(ctx context.Context) (err error) {
				j.reports[m.name], err = m.report(ctx, j)
				return err
			})
		}
	})
}

func (m *master) report(ctx context.Context, j *job) (final finalReport, err error) {
	if j.outcome == refused {
		return final, nil
	}
	ctx, cancel := pinned(ctx, timeLimit)
	defer cancel()
	stream, err := m.api.ShowJob(ctx, &pb.ShowJobRequest{Id: j.id})
	for err == nil {
		var response *pb.ShowJobResponse
		if response, err = stream.Recv(); response.GetJob() != nil {
			final = finalReport{report.JobStatus(response.GetJob().Status), map[string]outcome{}}
		} else if result := response.GetNode(); result != nil {
			node := wire.DecodeResult(result.Result)
			o := outcome{status: node.Status, tagged: strings.Contains(fmt.Sprint(node.States), j.tag), errors: result.Error}
			if len(node.Errors) > 0 {
				o.errors += node.Errors.Err().Error()
			}
			final.nodes[result.Node] = o
		}
	}
	if errors.Is(err, io.EOF) || isNoJob(err) {
		err = nil
	}
	return final, err
}

// countRuns reads the side effects on all nodes. On a staged node, a second run shows as a result with no change.
func (w *workload) countRuns() {
	runs := map[string]map[string]int{}
	for _, j := range w.jobs {
		j.runs = map[string]int{}
		runs[j.tag] = j.runs
	}
	for _, d := range w.live {
		for tag := range strings.FieldsSeq(w.read("effects", d.name)) {
			runs[tag][d.name]++
		}
	}
	for _, d := range w.staged {
		files, err := filepath.Glob(w.path("roots", d.name, "srv", "tag-*"))
		w.must(err)
		for _, file := range files {
			tag := filepath.Base(file)
			runs[tag][d.name]++
			if w.read("roots", d.name, "srv", tag) != content(tag) {
				w.t.Errorf("%s has the wrong content", file)
			}
		}
	}
}

// replica reads a stopped master's data folder. Its last act was a snapshot of the state that it had in memory.
func (m *master) replica() replica {
	c, r := m.cluster, replica{master: m.name}
	snapshots, err := raft.NewFileSnapshotStore(m.path("raft"), 1, io.Discard)
	c.must(err)
	newest, err := snapshots.List()
	c.must(err)
	if len(newest) == 0 {
		c.must(fmt.Errorf("%s left no snapshot", m.name))
	}
	_, file, err := snapshots.Open(newest[0].ID)
	c.must(err)
	defer file.Close()
	for buffered := bufio.NewReader(file); ; {
		record := &storepb.Record{}
		if err = protodelim.UnmarshalFrom(buffered, record); errors.Is(err, io.EOF) {
			break
		}
		c.must(err)
		r.records = append(r.records, record)
	}
	r.blobs, err = blob.Open(m.path("blobs"), blob.Cache)
	c.must(err)
	r.packs, err = blob.Open(m.path("results"), blob.Cache)
	c.must(err)
	return r
}
