package sysctl_test

import (
	"testing"

	"kmaster/minion/host"
	"kmaster/test/statetest"
)

func TestGetAsksTheRunningKernel(t *testing.T) {
	statetest.New(t, "").Answers(map[string]string{"sysctl.get('kernel.ostype')": "Linux"})
	statetest.Staged(t, "").Answers(map[string]string{"sysctl.get('kernel.ostype')": "error: " + host.ErrStaged.Error()})
}
