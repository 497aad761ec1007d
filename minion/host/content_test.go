package host

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"kmaster/test/must"
)

func TestOneByteAnywhereMakesContentDifferWhateverItsSizeAndTime(t *testing.T) {
	h, file := hostWithFile(t)
	const half = len(copyBuffer{}) / 2
	for _, size := range []int{1, half - 1, half, half + 1, 3 * half} {
		text := strings.Repeat("a", size)
		must.Succeed(t, os.WriteFile(file, []byte(text), 0o644))
		onDisk, err := h.View().Open(file)
		must.Succeed(t, err)
		for other, want := range map[string]bool{text: true, "b" + text[1:]: false, text[1:] + "b": false, text + "a": false, text[1:]: false} {
			content := Text(other)
			content.Size = -1 // so that the bytes decide
			if same, err := content.Equal(onDisk); same != want || err != nil {
				t.Errorf("%d bytes against %d: equal is %v, %v", len(other), size, same, err)
			}
		}
	}
}

func TestAStreamThatIsCutShortIsNotEqualToItsStart(t *testing.T) {
	cut := Content{Size: -1, Open: func() (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(strings.NewReader("start"), iotest.ErrReader(io.ErrUnexpectedEOF))), nil
	}}
	if same, err := cut.Equal(Text("start")); same || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("%v, %v", same, err)
	}
}
