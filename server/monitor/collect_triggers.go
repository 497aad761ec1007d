package monitor

import "github.com/prometheus/client_golang/prometheus"

func (m Master) collectTriggers(s scrape) {
	stopped := describe("trigger_stopped", "Whether a trigger has stopped, and waits to be resumed.", "trigger")
	waiting := describe("trigger_waiting_events", "Events that wait for a trigger's open run to end.", "trigger")
	runs := describe("trigger_runs_total", "Occurrences for which a trigger has run.", "trigger")
	skipped := describe("trigger_skipped_total", "Occurrences that have started nothing.", "trigger", "reason")
	states, _ := m.Store.Triggers()
	for _, state := range states {
		t, name := state.Trigger, state.Trigger.Spec.Name
		if t.Removed != nil {
			continue
		}
		s <- prometheus.MustNewConstMetric(stopped, prometheus.GaugeValue, map[bool]float64{true: 1}[t.Stopped != ""], name)
		s <- prometheus.MustNewConstMetric(waiting, prometheus.GaugeValue, float64(t.Waiting), name)
		s <- prometheus.MustNewConstMetric(runs, prometheus.CounterValue, float64(t.RunCount), name)
		for _, skip := range t.Skips {
			s <- prometheus.MustNewConstMetric(skipped, prometheus.CounterValue, float64(skip.Count), name, skip.Reason)
		}
	}
}
