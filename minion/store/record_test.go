package store

import (
	"os"
	"testing"

	"kmaster/internal/base/durable"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

type zones struct {
	Serial int `json:"serial,omitempty"`
}

func written[T any](t *testing.T, e Entry, value *T) (data string, read *T) {
	t.Helper()
	record := RecordIn[T](Dir(t.TempDir()), e)
	must.Succeed(t, record.Write(value))
	must.Equal(t, "the mode", must.Get(os.Stat(record.Path)).Mode(), 0o600)
	return string(must.Get(os.ReadFile(record.Path))), must.Get(record.Read())
}

func reading[T any](t *testing.T, e Entry, data string) error {
	t.Helper()
	record := RecordIn[T](Dir(t.TempDir()), e)
	must.Succeed(t, os.WriteFile(record.Path, []byte(data), 0o600))
	value, err := record.Read()
	if value != nil && err != nil {
		t.Errorf("%q gives both %v and %v", data, value, err)
	}
	return err
}

func TestEachEncodingWritesItsVersionAsTheLastReleaseDid(t *testing.T) {
	data, object := written(t, DNSSerials, &zones{7})
	must.Equal(t, "JSON", data, `{"version":1,"serial":7}`)
	must.Equal(t, "read back", *object, zones{7})
	data, _ = written(t, DNSSerials, &zones{})
	must.Equal(t, "empty JSON", data, `{"version":1}`)
	data, _ = written(t, Identity, &zones{7})
	must.Equal(t, "indented JSON", data, "{\n  \"version\": 1,\n  \"serial\": 7\n}\n")

	data, message := written(t, Desired, &pb.KeptDesired{State: &pb.DesiredState{}})
	must.Equal(t, "protobuf", data, "\x08\x01\x12\x00")
	must.Equal(t, "the state is read back", message.State != nil, true)

	data, text := written(t, RepairHold, new(" two\nlines"))
	must.Equal(t, "a first line", data, "kminion-hold 1\n two\nlines")
	must.Equal(t, "read back", *text, " two\nlines")
	data, text = written(t, PlanKey, new("00ff\n"))
	must.Equal(t, "a second word", data, "kminion-plan-key 1 00ff\n")
	must.Equal(t, "read back", *text, "00ff\n")
}

func TestALaterVersionIsRefusedWhateverFollowsIt(t *testing.T) {
	for _, err := range []error{
		reading[zones](t, DNSSerials, `{"version":9,"serial":["other"]}`),
		reading[pb.KeptDesired](t, Desired, "\x08\x09"),
		reading[string](t, RepairHold, "kminion-hold 9 and more"),
	} {
		must.FailWith(t, err, "has version 9, and this kminion reads version 1: upgrade kminion")
		must.Equal(t, "newer, and not damaged", durable.IsNewer(err) && Damage(err) == nil, true)
	}
}

func TestAFileThatNoReleaseWritesIsDamaged(t *testing.T) {
	for i, err := range []error{
		reading[zones](t, DNSSerials, ""),
		reading[zones](t, DNSSerials, `{"serial":7}`),
		reading[zones](t, DNSSerials, `{"version":-1}`),
		reading[zones](t, DNSSerials, `{"version":1,"serial":"7"}`),
		reading[pb.KeptDesired](t, Desired, ""),
		reading[pb.KeptDesired](t, Desired, "\x08\x09\x12\x7f"),
		reading[string](t, RepairHold, "why"),
		reading[string](t, RepairHold, "kminion-hold 1"),
	} {
		if Damage(err) == nil {
			t.Errorf("case %d gives %v", i, err)
		}
	}
}

func TestARecordIsAbsentBeforeItIsWrittenAndOnceItIsRemoved(t *testing.T) {
	record := RecordIn[string](Dir(t.TempDir()), RepairSequence)
	must.Equal(t, "at first", must.Get(record.Read()), nil)
	must.Succeed(t, record.Remove(), record.Overwrite(new("01")), record.Overwrite(new("02")))
	must.Equal(t, "the value", *must.Get(record.Read()), "02")
	must.Succeed(t, record.Remove())
	must.Equal(t, "at last", must.Get(record.Read()), nil)
}

func TestARecordCanBeWrittenForAnEarlierRelease(t *testing.T) {
	record := RecordIn[pb.KeptDesired](Dir(t.TempDir()), Outbox)
	must.Succeed(t, record.WriteAs(1, &pb.KeptDesired{}))
	must.Equal(t, "the version", must.Get(record.Read()).Version, 1)
}
