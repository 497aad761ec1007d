package status_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestTime(t *testing.T) {
	statetest.New(t, "").Answers(map[string]string{
		"status.time('%%%y') | length": "3", "status.time('%Q')": "error: %Q is not supported",
	})
}
