package test_test

import (
	"strings"
	"testing"

	"kmaster/test/statetest"
)

func TestProviderAndRandomHash(t *testing.T) {
	statetest.New(t, "").Answers(map[string]string{
		"test.provider('service')": "systemd_service", "test.provider('zfs')": "error: is not known here",
		"test.random_hash(0, 'md5')": "cfcd208495d565ef66e7dff9f98764da",
	})
}

func TestWarningsAreReported(t *testing.T) {
	result := statetest.New(t, "x: {test.configurable_test_state: [warnings: [too hot, too cold]]}").Apply("changed x")
	if said := result.Warnings.Error(); !strings.Contains(said, "too hot") || !strings.Contains(said, "too cold") {
		t.Errorf("the warnings are %q", said)
	}
}
