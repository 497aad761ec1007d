package engine_test

import (
	"strings"
	"testing"

	"kmaster/test/statetest"
)

func TestCredentialsInAURLStayOutOfTheReport(t *testing.T) {
	node := statetest.New(t, "'echo https://me:hunter2@example.com/a me@example.com': cmd.run")
	var progress string
	node.Job.Progress = func(_, _ int, running string) { progress += running }
	said := statetest.Describe(node.DryRun()) + statetest.Describe(node.Apply()) + progress
	if strings.Contains(said, "hunter2") || !strings.Contains(said, "stdout:https://**********@example.com/a me@example.com") {
		t.Error(said)
	}
}
