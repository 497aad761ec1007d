package converge_test

import (
	"testing"

	"kmaster/test/statetest"
)

var (
	randomStates = statetest.RandomStates
	reloadingBy  = statetest.ReloadingBy
	choose       = (*statetest.Node).Choose
)

func meanwhile(_ *testing.T, node *statetest.Node, id, name, text string) {
	node.Meanwhile(id, name, text)
}
