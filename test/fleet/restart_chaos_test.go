//go:build chaos

package fleet

import "testing"

func TestAThousandMinionsComeBackFromARestartWithNoWriteToTheLog(t *testing.T) { restartUnder(t, 1000) }
