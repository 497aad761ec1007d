package codec_test

import (
	"strings"
	"testing"

	"kmaster/internal/salt/codec"
)

func TestANoBreakSpaceIsNamed(t *testing.T) {
	_, err := codec.LoadYAML("p.sls", []byte("app:\n  port:\u00a080\n  who: me\n"))
	if err == nil || !strings.Contains(err.Error(), "p.sls:2 has a no-break space") {
		t.Errorf("got %v", err)
	}
}
