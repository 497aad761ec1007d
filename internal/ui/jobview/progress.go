package jobview

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/console"
)

const (
	redrawEvery = 100 * time.Millisecond
	busyRows    = 8
	barWidth    = 20
)

// progress keeps a few lines at the bottom of a terminal up to date. Anywhere else it writes nothing.
type progress struct {
	terminal io.Writer
	style    textStyle

	mu       sync.Mutex
	timer    *time.Timer // nil unless the display is on
	started  time.Time
	nodes    int
	finished statusCounts
	busy     []NodeProgress
	drawn    int // lines on the screen
}

// NodeProgress is how far a busy node has come. Total is 0 until it has compiled its states.
type NodeProgress struct {
	Node        string
	Done, Total int
	State       string
}

func newProgress(w io.Writer, head Head) *progress {
	style := textStyle{Painter: console.PainterFor(w), dryRun: head.DryRun, command: head.Command}
	return &progress{terminal: w, style: style, started: head.Started, nodes: head.Nodes, finished: statusCounts{}}
}

func (p *progress) start() {
	if _, _, ok := console.Size(p.terminal); !ok {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(redrawEvery, p.redraw)
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil {
		p.timer.Stop()
		p.timer = nil
		p.show(nil)
	}
}

func (p *progress) update(busy []NodeProgress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy = busy
}

func (p *progress) finish(id string, status report.NodeStatus) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy = slices.DeleteFunc(p.busy, func(at NodeProgress) bool { return at.Node == id })
	p.finished[status]++
}

func (p *progress) redraw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer == nil {
		return
	}
	if _, rows, ok := console.Size(p.terminal); ok {
		p.show(p.lines(min(busyRows, max(rows-2, 0))))
	}
	p.timer.Reset(redrawEvery)
}

// show replaces the lines on the screen. They are written with wrapping off, so that each takes one row.
func (p *progress) show(lines []string) {
	var frame strings.Builder
	if p.drawn > 0 {
		fmt.Fprintf(&frame, "\r\x1b[%dA\x1b[J", p.drawn)
	}
	if len(lines) > 0 {
		frame.WriteString("\x1b[?7l" + strings.Join(lines, "\n") + "\n\x1b[?7h")
	}
	p.drawn = len(lines)
	fmt.Fprint(p.terminal, frame.String())
}

func (p *progress) lines(rows int) []string {
	shown := p.busy[:min(len(p.busy), rows)]
	width := 0
	for _, at := range shown {
		width = max(width, len(at.Node))
	}
	var lines []string
	for _, at := range shown {
		lines = append(lines, fmt.Sprintf("  %-*s  %s", width, console.Line(at.Node), p.describe(at)))
	}
	elapsed := max(time.Since(p.started), 0).Truncate(time.Second)
	total := fmt.Sprintf("%s  %d of %s done", elapsed, p.finished.total(), console.Count(p.nodes, "node"))
	if len(p.finished) > 0 {
		total += ": " + p.finished.describe(p.style)
	}
	return append(lines, total)
}

func (p *progress) describe(at NodeProgress) string {
	if at.Total <= 0 {
		return p.style.Paint(console.Faint, cmp.Or(console.Line(at.State), "running"))
	}
	filled := min(max(at.Done, 0), at.Total) * barWidth / at.Total
	bar := p.style.Paint(console.Cyan, strings.Repeat("━", filled)) + p.style.Paint(console.Faint, strings.Repeat("─", barWidth-filled))
	return fmt.Sprintf("%s %*d/%d  %s", bar, len(fmt.Sprint(at.Total)), at.Done, at.Total, console.Line(at.State))
}

// above returns a writer to w that first takes the display off the screen, which the two may share.
func (p *progress) above(w io.Writer) io.Writer {
	if !console.IsTerminal(w) {
		return w
	}
	return writerAbove{p, w}
}

type writerAbove struct {
	progress *progress
	w        io.Writer
}

func (a writerAbove) Write(data []byte) (int, error) {
	a.progress.mu.Lock()
	defer a.progress.mu.Unlock()
	if a.progress.timer != nil {
		a.progress.show(nil)
		a.progress.timer.Reset(redrawEvery) // the rest of a line may follow
	}
	return a.w.Write(data)
}
