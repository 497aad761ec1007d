package file_test

import (
	"slices"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"kmaster/test/statetest"
)

// kubelet loads every file in its manifest folder whose name does not start with a dot.
func TestAReaderOfTheFolderOnlySeesWholeFiles(t *testing.T) {
	node := statetest.New(t, `
a: {file.managed: [name: $DIR/pod.yaml, contents: new, backup: minion]}
b: {file.replace: [name: $DIR/pod.yaml, pattern: new, repl: newer]}
c: {file.symlink: [name: $DIR/link, target: pod.yaml]}`)
	node.Seed(files{"pod.yaml": "0644 old"})
	watcher, err := unix.InotifyInit1(unix.IN_NONBLOCK)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(watcher)
	if _, err := unix.InotifyAddWatch(watcher, node.Dir, unix.IN_CREATE|unix.IN_MODIFY|unix.IN_MOVED_TO); err != nil {
		t.Fatal(err)
	}
	node.Apply("changed a", "changed b", "changed c")

	events := make([]byte, 1<<16)
	size, err := unix.Read(watcher, events)
	if err != nil {
		t.Fatal(err)
	}
	var arrived []string
	for at := 0; at < size; {
		event := (*unix.InotifyEvent)(unsafe.Pointer(&events[at]))
		at += unix.SizeofInotifyEvent + int(event.Len)
		name := strings.TrimRight(string(events[at-int(event.Len):at]), "\x00")
		if event.Mask&unix.IN_MOVED_TO != 0 {
			arrived = append(arrived, name)
		} else if !strings.HasPrefix(name, ".") {
			t.Errorf("%s was created or written in place", name)
		}
	}
	if got := strings.Join(slices.Compact(arrived), " "); got != "pod.yaml link" {
		t.Errorf("arrived: %s", got)
	}
}
