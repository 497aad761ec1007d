package store

import (
	"bytes"
	"os"
	"testing"

	"kmaster/internal/base/durable"
	"kmaster/test/must"
)

func TestALogIsReadRefusedOrReportedDamaged(t *testing.T) {
	path := Dir(t.TempDir()).Path(Journal)
	header, _, err := ReadLog(Journal, path)
	must.Equal(t, "a missing log is empty", header == nil && err == nil, true)

	must.Succeed(t, durable.WriteLog(path, []byte("{\"version\":1}\n{\"a\":1}\n")), CheckLogVersion(Journal, path))
	_, lines, err := ReadLog(Journal, path)
	must.Succeed(t, err)
	must.Equal(t, "the lines", string(lines), "{\"a\":1}\n")

	must.Succeed(t, os.WriteFile(path, bytes.Replace(must.Get(os.ReadFile(path)), []byte(`"a"`), []byte(`"b"`), 1), 0o600))
	_, lines, err = ReadLog(Journal, path)
	must.FailWith(t, Damage(err).Cause, "checksum")
	must.Equal(t, "the lines of a damaged log", string(lines), "{\"b\":1}\n")

	must.Succeed(t, durable.WriteLog(path, []byte("{\"a\":1}\n")))
	_, _, err = ReadLog(Journal, path)
	must.Equal(t, "the damage", Damage(err).Cause, ErrNoVersion)

	must.Succeed(t, durable.WriteLog(path, []byte("{\"version\":9}\n")))
	_, _, err = ReadLog(Journal, path)
	must.FailWith(t, err, "upgrade kminion")
	must.FailWith(t, CheckLogVersion(Journal, path), "upgrade kminion")
}
