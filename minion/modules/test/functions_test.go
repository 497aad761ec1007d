package test_test

import (
	"context"
	"testing"
	"time"

	"kmaster/internal/api/report"
	"kmaster/test/statetest"
)

func TestFunctions(t *testing.T) {
	n := statetest.New(t, "")
	n.Job.Grains.Set("saltversion", "3007.8")
	n.Answers(map[string]string{"test.sleep(0)": "True", "test.sleep('soon')": "error: length", "test.version()": "3007.8", "test.kwarg(a=1)": "{'a': 1}"})
}

func TestSleepEndsWithItsRun(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	result := statetest.New(t, "x: {module.run: [test.sleep: [3600]]}").Run(ctx, false)
	if result.Status == report.NodeChanged || result.Status == report.NodeOK {
		t.Errorf("got %s", statetest.Describe(result))
	}
}
