package timezone_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestGetZone(t *testing.T) {
	n := statetest.Staged(t, "")
	n.Answers(map[string]string{"timezone.get_zone()": "UTC"})
	n.Seed(map[string]string{"etc/localtime": "-> ../usr/share/zoneinfo/Europe/Paris"})
	n.Answers(map[string]string{"timezone.get_zone()": "Europe/Paris"})
}
