package mine_test

import (
	"testing"

	"kmaster/internal/salt/value"
	"kmaster/test/statetest"
)

func TestANodeWithoutAMasterAnswersForItself(t *testing.T) {
	n := statetest.New(t, "")
	n.Job.Pillar.Set("mine_functions", value.NewDict("test.ping", value.NewList()))
	n.Answers(map[string]string{
		"mine.get('*', 'test.ping')":                           "{'node1': True}",
		"mine.get('*', 'test.ping', exclude_minion=True)":      "{}",
		"mine.get('id:node1', 'test.ping', expr_form='grain')": "{'node1': True}",
	})
}
