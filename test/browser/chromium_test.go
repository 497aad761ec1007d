//go:build browser

// Package browser opens the HTML reports in headless Chromium.
package browser

import (
	"bufio"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"kmaster/test/harness"
	"kmaster/test/must"
)

var screenshots = flag.String("screenshots", "", "keep pictures of the pages in this `folder`")

func TestMain(m *testing.M) { harness.Main(m) }

// tab is a page in a Chromium of its own, driven through the DevTools protocol on a pipe.
type tab struct {
	t       *testing.T
	send    *os.File
	receive *bufio.Reader
	session string
	calls   int
}

type params = map[string]any

func start(t *testing.T) *tab {
	t.Helper()
	cmd := exec.Command("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", "--user-data-dir="+t.TempDir())
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	requests, send, err := os.Pipe()
	must.Succeed(t, err)
	receive, replies, err := os.Pipe()
	must.Succeed(t, err)
	must.Succeed(t, receive.SetReadDeadline(time.Now().Add(3*time.Minute)))
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{requests, replies}, &syscall.SysProcAttr{Setpgid: true}
	must.Succeed(t, cmd.Start())
	requests.Close()
	replies.Close()
	t.Cleanup(func() {
		must.Succeed(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
		_ = cmd.Wait() // it reports the kill
		send.Close()
		receive.Close()
	})
	return &tab{t: t, send: send, receive: bufio.NewReader(receive)}
}

// open shows html from a file, as someone who downloaded a report would.
func open(t *testing.T, html string) *tab {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	must.Succeed(t, os.WriteFile(path, []byte(html), 0o600))
	b := start(t)
	var ids struct{ TargetID, SessionID string }
	b.call("Target.createTarget", params{"url": "about:blank"}, &ids)
	b.call("Target.attachToTarget", params{"targetId": ids.TargetID, "flatten": true}, &ids)
	b.session = ids.SessionID
	b.call("Emulation.setDeviceMetricsOverride", params{"width": 1180, "height": 510, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.call("Page.navigate", params{"url": "file://" + path}, nil)
	must.Eventually(t, "the page has loaded", func() bool { return b.eval(`location.protocol + document.readyState`) == "file:complete" })
	return b
}

func (b *tab) call(method string, arguments params, result any) {
	b.t.Helper()
	b.calls++
	request := params{"id": b.calls, "method": method, "params": arguments}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	data, err := json.Marshal(request)
	must.Succeed(b.t, err)
	_, err = b.send.Write(append(data, 0))
	must.Succeed(b.t, err)
	var reply struct {
		ID            int
		Result, Error json.RawMessage
	}
	for reply.ID != b.calls {
		data, err := b.receive.ReadBytes(0)
		must.Succeed(b.t, err)
		must.Succeed(b.t, json.Unmarshal(data[:len(data)-1], &reply))
	}
	if reply.Error != nil {
		b.t.Fatalf("%s: %s", method, reply.Error)
	}
	if result != nil {
		must.Succeed(b.t, json.Unmarshal(reply.Result, result))
	}
}

// eval returns the value of a JavaScript expression, as text.
func (b *tab) eval(expression string) string {
	b.t.Helper()
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", params{"expression": "String(" + expression + ")"}, &reply)
	if reply.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

func (b *tab) expect(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// visible is an expression for the text of the elements that can be seen.
func visible(selector string) string {
	return `[...document.querySelectorAll("` + selector + `")].filter(e => e.checkVisibility()).map(e => e.textContent.trim()).join("|")`
}

// click uses the mouse, so that it fails on an element that something covers.
func (b *tab) click(selector string) {
	b.t.Helper()
	var box struct{ X, Y, Width, Height float64 }
	element := `[...document.querySelectorAll("` + selector + `")].find(e => e.checkVisibility())`
	b.eval(element + `.scrollIntoView({block: "nearest"})`)
	must.Succeed(b.t, json.Unmarshal([]byte(b.eval("JSON.stringify("+element+".getBoundingClientRect())")), &box))
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", params{"type": kind, "x": box.X + box.Width/2, "y": box.Y + box.Height/2, "button": "left", "clickCount": 1}, nil)
	}
}

func (b *tab) filter(text string) {
	b.t.Helper()
	b.click("#filter")
	b.eval("document.activeElement.select()")
	b.call("Input.insertText", params{"text": text}, nil)
}

func (b *tab) prefer(scheme string) {
	b.t.Helper()
	b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

func (b *tab) photograph(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	must.Succeed(b.t, os.MkdirAll(*screenshots, 0o755))
	for _, scheme := range []string{"light", "dark"} {
		b.prefer(scheme)
		var picture struct{ Data []byte }
		b.call("Page.captureScreenshot", params{}, &picture)
		must.Succeed(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), picture.Data, 0o644))
	}
}
