package decompress

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"kmaster/test/must"
)

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	must.Get(io.WriteString(writer, text))
	must.Succeed(t, writer.Close())
	return packed.String()
}

// compressed returns "text" in each compression. Go has no writer for bzip2 or xz.
func compressed(t *testing.T) map[string]string {
	return map[string]string{
		"gzip":  gzipped(t, "text"),
		"zstd":  string(must.Get(zstd.NewWriter(nil)).EncodeAll([]byte("text"), nil)),
		"bzip2": string(must.Get(hex.DecodeString("425a6839314159265359cb28d32d0000008180020004402000219819832c2ee48a70a1219651a65a"))),
		"xz":    string(must.Get(hex.DecodeString("fd377a585a000004e6d6b4460200210116000000742fe5a3010003746578740055cde833ff4a0c1700011c046f2c9cc11fb6f37d010000000004595a"))),
	}
}

func read(stream string) (string, error) {
	reader, err := Reader(strings.NewReader(stream))
	if err != nil {
		return "", err
	}
	defer reader.Close()
	data, err := io.ReadAll(reader)
	return string(data), err
}

func TestEachCompressionIsKnownByItsFirstBytes(t *testing.T) {
	for name, stream := range compressed(t) {
		must.Equal(t, name, must.Get(read(stream)), "text")
	}
	for _, plain := range []string{"", "text", "BZh is how this file's name starts"} {
		must.Equal(t, "a plain stream", must.Get(read(plain)), plain)
	}
}

func TestAStreamThatIsCutShortIsAnError(t *testing.T) {
	for name, stream := range compressed(t) {
		if text, err := read(stream[:len(stream)-3]); err == nil {
			t.Errorf("%s gives %q", name, text)
		}
	}
}

func TestGzipMembersMayBePaddedWithZerosAndNothingElse(t *testing.T) {
	zeros := strings.Repeat("\x00", 512)
	must.Equal(t, "the data", must.Get(read(gzipped(t, "one ")+zeros+gzipped(t, "")+gzipped(t, "two")+zeros)), "one two")
	_, err := read(gzipped(t, "one") + zeros + "something else")
	must.FailWith(t, err, "invalid header")
}
