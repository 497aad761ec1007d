package logs

import (
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestACallersTextStaysOneShortValue(t *testing.T) {
	for _, asJSON := range []bool{false, true} {
		var out strings.Builder
		text := "x\nlevel=INFO msg=forged\r\x1b[2J" + strings.Repeat("y", 1<<20)
		New(&out, slog.LevelInfo, asJSON).Warn("refused", "node", text, "error", errors.New(text))
		got := out.String()
		if strings.Count(got, "\n") != 1 || strings.ContainsAny(got, "\r\x1b") || len(got) > 3*maxText || json.Valid([]byte(got)) != asJSON {
			t.Errorf("wrote %d bytes: %.200q", len(got), got)
		}
	}
}

func TestAFloodIsCountedAndHidesNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := New(&out, slog.LevelInfo, false).With("master", "m1")
		for i := range 1000 {
			log.Warn("enrolment failed", "node", i)
		}
		time.Sleep(time.Second)
		log.Warn("enrolment failed", "node", "last")
		if got := out.String(); strings.Count(got, "\n") != 101 || !strings.HasSuffix(got, "node=last dropped=900\n") {
			t.Errorf("wrote %d lines, ending in %q", strings.Count(got, "\n"), got[len(got)-40:])
		}
		for i := range 1000 {
			log.Info("node enrolled", "node", i)
		}
		// About one of these shares a slot with the flood.
		if got := strings.Count(out.String(), "node enrolled"); got < 980 {
			t.Errorf("only %d of 1000 nodes were logged", got)
		}
	})
}

func TestGRPCsErrorsAreStructuredAndItsWarningsQuiet(t *testing.T) {
	var out strings.Builder
	log := ForGRPC(New(&out, slog.LevelInfo, true))
	log.Warningf("dial %d failed", 1)
	log.Errorf("bad frame %d\n", 2)
	var got struct{ Level, Msg, Text string }
	if err := json.Unmarshal([]byte(out.String()), &got); err != nil || got.Level != "ERROR" || got.Msg != "grpc" || got.Text != "bad frame 2" {
		t.Errorf("wrote %q: %v", out.String(), err)
	}
}
