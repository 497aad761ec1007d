package service_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestFunctionsDescribeUnits(t *testing.T) {
	n := statetest.Staged(t, "")
	n.Seed(map[string]string{
		"etc/systemd/system/on.service":                         "0644 [Install]\nWantedBy=multi-user.target",
		"etc/systemd/system/off.service":                        "0644 [Install]\nWantedBy=multi-user.target",
		"etc/systemd/system/multi-user.target.wants/on.service": "-> ../on.service",
	})
	n.Answers(map[string]string{
		"service.enabled('on')": "True", "service.enabled('off')": "False", "service.enabled('none')": "False",
		"service.available('off')": "True", "service.missing('none')": "True", "service.status('on')": "False",
		"service.restart('on')": "error: service.restart is not supported",
	})
}
