package converge_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestTemplatesKnowThatTheNodeIsStaged(t *testing.T) {
	node := statetest.New(t, "{{ 'staged' if opts.get('staged') else 'live' }}: test.nop")
	node.Apply("ok live")
	node.Job.Root = node.Dir
	node.Apply("ok staged")
}
