package monitor

import (
	"maps"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"kmaster/internal/api/report"
	"kmaster/internal/base/durable"
)

const prefix = "kmaster_"

// scrape takes the figures that are read when they are asked for.
type scrape chan<- prometheus.Metric

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+name, help, labels, nil)
}

func (s scrape) gauge(name, help string, value float64) {
	s <- prometheus.MustNewConstMetric(describe(name, help), prometheus.GaugeValue, value)
}

func (s scrape) flag(name, help string, on bool) {
	s.gauge(name, help, map[bool]float64{true: 1}[on])
}

// byStatus has a zero for each status in always, so that a rule can see the first rise.
func (s scrape) byStatus(name, help string, counts map[string]int, always ...string) {
	all := map[string]int{}
	for _, status := range always {
		all[status] = 0
	}
	maps.Copy(all, counts)
	desc := describe(name, help, "status")
	for status, count := range all {
		s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(count), status)
	}
}

func (m Master) collect(out chan<- prometheus.Metric) {
	m.collectRaft(out)
	m.collectFleet(out)
	m.collectTriggers(out)
	m.collectDisk(out)
}

func (m Master) collectRaft(s scrape) {
	raft := m.Store.Vitals()
	s.flag("leader", "Whether this master leads.", raft.Leads)
	s.flag("quorum", "Whether this master leads or hears from a leader.", m.Store.InTouch())
	s.gauge("masters", "Members of the cluster.", float64(len(m.Store.Masters())))
	s.gauge("raft_term", "Rises with each election.", float64(raft.Term))
	s.gauge("raft_commit_index", "The last entry that this master knows to be committed.", float64(raft.Committed))
	s.gauge("raft_applied_index", "The last entry that this master has applied.", float64(raft.Applied))
	s <- prometheus.MustNewConstSummary(describe("raft_commit_seconds", "Time to commit a command through this master."),
		raft.Commits, raft.CommitTime.Seconds(), nil)
}

func (m Master) collectFleet(s scrape) {
	nodes, online := m.Store.Nodes(), 0
	for _, node := range nodes {
		if m.Online(node.Id) {
			online++
		}
	}
	s.gauge("nodes_enrolled", "Nodes of the cluster.", float64(len(nodes)))
	s.gauge("nodes_online", "Nodes that are connected.", float64(online))

	stats, failed := m.Store.Stats(), string(report.NodeFailed)
	s.byStatus("jobs", "Retained jobs.", stats.Jobs, string(report.JobRunning), string(report.JobFailed))
	s.byStatus("results", "Nodes' results in retained jobs.", stats.Results, failed, string(report.NodeUnreachable), string(report.NodeInterrupted))
	s.byStatus("nodes_last_apply", "Nodes, by how their last apply of the whole top file ended.", stats.LastApplies, failed)

	expiry := m.Expiry()
	expiry["named_ca"] = stats.CAExpiry
	desc := describe("certificate_expiry_timestamp_seconds", "When the first certificate of a kind expires.", "kind")
	maps.DeleteFunc(expiry, func(_ string, at time.Time) bool { return at.IsZero() })
	for kind, at := range expiry {
		s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(at.Unix()), kind)
	}
	if !stats.Renewal.IsZero() {
		s.gauge("certificate_renewal_timestamp_seconds", "When the first certificate that a state manages is due for renewal.", float64(stats.Renewal.Unix()))
	}
}

func (m Master) collectDisk(s scrape) {
	free, size, err := durable.Space(m.DataDir)
	if err != nil {
		m.Log.Warn("cannot measure the disk", "error", err)
		return
	}
	s.gauge("disk_size_bytes", "Size of the data folder's file system.", float64(size))
	s.gauge("disk_free_bytes", "Space available in the data folder's file system.", float64(free))
}
