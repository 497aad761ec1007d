package fleet

import (
	"io"
	"os"
	"testing"
)

func TestOnlyBytesCountAsInput(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	if err := refuseInput(reader); err != nil {
		t.Errorf("an open, empty pipe: %v", err)
	}
	if _, err := writer.WriteString("text"); err != nil {
		t.Fatal(err)
	}
	writer.Close()
	if refuseInput(reader) == nil {
		t.Error("piped text is dropped")
	}
	if left, _ := io.ReadAll(reader); string(left) != "text" || refuseInput(reader) != nil {
		t.Errorf("%q was left in the pipe, or its end counts as input", left)
	}
	for name, want := range map[string]bool{os.DevNull: false, "input.go": true} {
		file, err := os.Open(name)
		if err != nil {
			t.Fatal(err)
		}
		if hasInput(file, 0) != want {
			t.Errorf("%s: want %v", name, want)
		}
		file.Close()
	}
}
