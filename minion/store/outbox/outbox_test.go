package outbox

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pb "kmaster/proto/kmaster/v1"
)

func TestLoadAccountsForEveryJobThatBegan(t *testing.T) {
	const begun, ended, damaged, delivered = "00000000000a", "00000000000b", "00000000000c", "00000000000d"
	o := Outbox{Dir: t.TempDir()}
	write := func(name, text string) error { return os.WriteFile(filepath.Join(o.Dir, name), []byte(text), 0o600) }
	err := errors.Join(o.Begin(begun), o.Begin(ended), o.Put(ended, &pb.Result{Status: "ok"}), write(damaged, "\xff"),
		o.Begin(delivered), o.Remove(delivered), write(".half-written", ""))
	if err != nil {
		t.Fatal(err)
	}
	kept, err := o.Load()
	if err != nil || len(kept) != 3 || kept[begun].Status != "interrupted" || kept[ended].Status != "ok" || kept[damaged].Status != "interrupted" {
		t.Errorf("got %v, %v", kept, err)
	}

	if err := write(ended, "\x08\x02"); err != nil {
		t.Fatal(err)
	}
	if _, err := o.Load(); err == nil || !strings.Contains(err.Error(), "has version 2") {
		t.Errorf("a newer record gave %v", err)
	}
}
