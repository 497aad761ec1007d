package chaos

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/report"
	"kmaster/internal/api/revision"
	storepb "kmaster/proto/kmaster/store/v1"
)

// job is a submission, and all that became known of it.
type job struct {
	tag     string // names its side effect, and shows in the detail of its results
	id      string // empty if it was refused
	nodes   []string
	outcome writeOutcome

	watched  []statusUpdate // what its submitter was told while it ran
	followed bool           // to the end
	reports  map[string]finalReport
	runs     map[string]int // side effects, by node
}

type statusUpdate struct {
	node   string
	status report.NodeStatus
}

// finalReport is what one master says of a job in the end. It is zero if the master knows no such job.
type finalReport struct {
	status report.JobStatus
	nodes  map[string]outcome
}

type outcome struct {
	status report.NodeStatus
	tagged bool // its detail can be read, and is this job's
	errors string
}

// audit returns the guarantees that were broken for a job.
func (j *job) audit() (problems []string) {
	complain := func(format string, args ...any) {
		problems = append(problems, fmt.Sprintf("job %s (%s, %s): ", j.id, j.tag, j.outcome)+fmt.Sprintf(format, args...))
	}
	final := j.final()
	for master, other := range j.reports {
		if other.status != final.status || !maps.Equal(other.nodes, final.nodes) {
			complain("masters disagree: %s has %v, and another %v", master, other, final)
		}
	}
	switch {
	case final.status == "" && j.outcome == acknowledged:
		complain("it is lost")
	case final.status == report.JobRunning:
		complain("it has not ended")
	case final.status != "" && !slices.Equal(slices.Sorted(maps.Keys(final.nodes)), j.nodes):
		complain("it has the nodes %v, and was for %v", final.nodes, j.nodes)
	}
	for node, runs := range j.runs {
		if _, listed := final.nodes[node]; runs > 0 && !listed {
			complain("it ran on %s, of which there is no record", node)
		}
	}
	for node, o := range final.nodes {
		if problem := o.problem(j.runs[node]); problem != "" {
			complain("%s is %s after %d runs: %s %s", node, o.status, j.runs[node], problem, o.errors)
		}
	}
	told := map[string]bool{}
	for _, s := range j.watched {
		// Only a result that arrives late may replace a status.
		if now := final.nodes[s.node].status; s.status != now && (s.status != report.NodeInterrupted || now != report.NodeChanged) {
			complain("%s was reported %s, and is now %s", s.node, s.status, now)
		}
		if told[s.node] {
			complain("%s was reported twice", s.node)
		}
		told[s.node] = true
	}
	if j.followed && len(told) != len(j.nodes) {
		complain("its watcher was told of %d nodes of %d", len(told), len(j.nodes))
	}
	return problems
}

func (j *job) final() finalReport {
	if len(j.reports) == 0 {
		return finalReport{}
	}
	return j.reports[slices.Min(slices.Collect(maps.Keys(j.reports)))]
}

// problem relies on every job making a change, and on none having a reason to fail.
func (o outcome) problem(runs int) string {
	switch {
	case runs > 1 || o.status == report.NodeOK:
		return "it ran twice"
	case o.status == report.NodeUnreachable && runs > 0:
		return "it must never run"
	case o.status == report.NodeChanged && runs == 0:
		return "it never ran"
	case o.status == report.NodeChanged && (!o.tagged || o.errors != ""):
		return "its detail is lost"
	case o.status != report.NodeChanged && o.status != report.NodeUnreachable && o.status != report.NodeInterrupted:
		return "no fault explains that"
	}
	return ""
}

// replica is what one master keeps on its own disk.
type replica struct {
	master       string
	records      []*storepb.Record
	blobs, packs *blob.Store
}

// audit returns where a replica differs from another, and what it lacks.
func (r replica) audit(other replica, revisions []string) (problems []string) {
	complain := func(format string, args ...any) {
		problems = append(problems, r.master+": "+fmt.Sprintf(format, args...))
	}
	if len(r.records) != len(other.records) {
		complain("its state has %d records, and that of %s has %d", len(r.records), other.master, len(other.records))
	}
	for i := range min(len(r.records), len(other.records)) {
		if !proto.Equal(r.records[i], other.records[i]) {
			complain("its state differs from that of %s: %v against %v", other.master, r.records[i], other.records[i])
			break
		}
	}
	kept := map[string]bool{}
	for _, record := range r.records {
		if stored := record.GetRevision(); stored != nil {
			kept[stored.Id] = true
			hashes, err := revision.Hashes(stored.Snapshot, r.blobs.Open)
			if err != nil || slices.ContainsFunc(hashes, func(hash string) bool { return !r.blobs.Intact(hash) }) {
				complain("it lacks files of revision %s", stored.Id)
			}
		}
		if stored := record.GetJob(); stored != nil && stored.Finished == nil {
			complain("job %s has not ended", stored.Id)
		}
		if task := record.GetTask(); task.GetDetail() != nil && !r.packs.Intact(task.Detail.Pack) {
			complain("it lacks the result of job %s on %s", task.Job, task.Node)
		}
	}
	for _, id := range revisions {
		if !kept[id] {
			complain("revision %s is lost", id)
		}
	}
	return problems
}
