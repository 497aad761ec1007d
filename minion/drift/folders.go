package drift

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"kmaster/minion/host"
)

// The reader pauses after so many events that are no news, which bounds what a busy neighbour costs. Meanwhile the
// kernel folds repeated writes to one file into one event.
const (
	idleEvents = 1000
	readPause  = 100 * time.Millisecond
)

// folderWatch turns inotify's events into triggers. It watches folders, since a watch on a file ends when that is replaced.
type folderWatch struct {
	root     string
	triggers *triggers

	watcher    *fsnotify.Watcher // nil until there is something to watch
	reading    sync.WaitGroup
	closed     bool
	failure    error        // why some folder is not watched
	overflowed atomic.Int64 // when events were last lost, in Unix seconds
}

func (w *folderWatch) onDisk(name string) string { return path.Join("/", w.root, name) }

// follow watches those folders of the watched triggers that exist, and no others. It returns a trigger for each new one.
func (w *folderWatch) follow(watched map[trigger]bool) (added []trigger) {
	w.failure = nil
	if w.closed || w.watcher == nil && len(watched) == 0 {
		return nil
	}
	if w.watcher == nil {
		w.watcher, w.failure = fsnotify.NewWatcher()
		if w.failure != nil {
			w.failure = fmt.Errorf("%w; see fs.inotify.max_user_instances", w.failure)
			return nil
		}
		watcher := w.watcher
		w.reading.Go(func() { w.read(watcher) })
	}
	present := map[string]bool{}
	for _, folder := range w.watcher.WatchList() {
		present[folder] = true
		if !watched[trigger{ofSubtree, w.inNode(folder)}] {
			_ = w.watcher.Remove(folder) // fails only if the kernel has dropped it already
		}
	}
	for one := range watched {
		if one.kind == ofSubtree && !present[w.onDisk(one.name)] && w.add(one.name) {
			added = append(added, one)
		}
	}
	return added
}

func (w *folderWatch) add(folder string) bool {
	// A link in place of a folder would share the watch of its target. The root alone may be one.
	info, err := os.Lstat(w.onDisk(folder))
	if err == nil && (info.IsDir() || folder == "/") {
		err = w.watcher.Add(w.onDisk(folder))
		if err == nil {
			return true
		}
	}
	if errors.Is(err, syscall.ENOSPC) {
		w.failure = errors.New("the limit fs.inotify.max_user_watches is reached")
	} else if err != nil && !host.IsMissing(err) {
		w.failure = fmt.Errorf("%s: %w", folder, err)
	}
	return false
}

// renew watches afresh the folders that may have been replaced: a watch stays with a folder that is moved away.
func (w *folderWatch) renew(raised []trigger) {
	if w.watcher == nil {
		return
	}
	named := setOf(raised)
	for _, folder := range w.watcher.WatchList() {
		if named[everything] || named.hasFolderOf(w.inNode(folder)) {
			_ = w.watcher.Remove(folder) // as in follow
		}
	}
}

func (w *folderWatch) inNode(name string) string {
	return path.Join("/", strings.TrimPrefix(path.Clean(name), w.root))
}

func (w *folderWatch) read(watcher *fsnotify.Watcher) {
	var last fsnotify.Event
	for idle := 0; ; {
		select {
		case err, open := <-watcher.Errors:
			if !open {
				return
			}
			if errors.Is(err, fsnotify.ErrEventOverflow) {
				w.overflowed.Store(time.Now().Unix())
			}
			w.triggers.raise(everything)
		case event, open := <-watcher.Events:
			if !open {
				return
			}
			if !w.offer(event) {
				idle++
				if idle >= idleEvents || event == last && event.Op == fsnotify.Write {
					idle = 0
					time.Sleep(readPause)
				}
			}
			last = event
		}
	}
}

func (w *folderWatch) offer(event fsnotify.Event) (news bool) {
	name := w.inNode(event.Name)
	news = w.triggers.offer(trigger{ofPath, name})
	if event.Has(fsnotify.Create | fsnotify.Remove | fsnotify.Rename) {
		news = w.triggers.offer(trigger{ofSubtree, name}) || news
		news = w.triggers.offer(trigger{ofListing, path.Dir(name)}) || news
	}
	return news
}

func (w *folderWatch) close() {
	w.closed = true
	if w.watcher != nil {
		w.watcher.Close()
		w.reading.Wait()
		w.watcher = nil
	}
}
