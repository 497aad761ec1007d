package environ_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestFunctionsReadTheEnvironment(t *testing.T) {
	t.Setenv("CALLS_TEST", "set")
	statetest.New(t, "").Answers(map[string]string{
		"environ.get('CALLS_TEST')": "set", "environ.get('CALLS_NONE', 3)": "3", "environ.has_value('CALLS_TEST', 'x')": "False",
	})
}
