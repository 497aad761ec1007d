package source

import (
	"errors"
	"os"
	"testing"
	"time"

	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/store"
)

func TestADownloadPushesOutThoseLongOutOfUse(t *testing.T) {
	env := &state.Env{DataDir: store.Dir(t.TempDir()), Drift: true} // so an entry with no checksum is used as it is
	pending := func(url string) Found {
		content := host.Text(url)
		content.Size = -1
		return Found{URL: url, Content: content}
	}
	fetch := func(url string) {
		if _, err := pending(url).Fetched(env); err != nil {
			t.Fatal(err)
		}
	}
	ages := map[string]time.Duration{"today": time.Hour, "old": 2 * inUseFor, "older": 3 * inUseFor, "used again": 4 * inUseFor}
	for url := range ages {
		fetch(url)
	}
	for url, age := range ages {
		name := pending(url).cachePath(env)
		if err := errors.Join(os.Truncate(name, spareDownloads), os.Chtimes(name, time.Time{}, time.Now().Add(-age))); err != nil {
			t.Fatal(err)
		}
	}
	fetch("used again")
	fetch("new")
	for url, want := range map[string]bool{"today": true, "old": true, "older": false, "used again": true, "new": true} {
		if _, err := os.Stat(pending(url).cachePath(env)); (err == nil) != want {
			t.Errorf("%s: kept is %v", url, err == nil)
		}
	}
}
