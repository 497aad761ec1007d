package view

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"kmaster/internal/console"
	"kmaster/internal/report"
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
	finished tally
	busy     map[string]step
	drawn    int // lines on the screen
}

type step struct {
	done, total int
	state       string
}

func newProgress(w io.Writer) *progress {
	return &progress{terminal: w, style: textStyle{Painter: console.PainterFor(w)}, finished: tally{}, busy: map[string]step{}}
}

func (p *progress) start(nodes int) {
	if _, _, ok := console.Size(p.terminal); !ok {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.nodes, p.started = nodes, time.Now()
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

func (p *progress) update(id string, at step) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy[id] = at
}

func (p *progress) finish(id string, status report.NodeStatus) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.busy, id)
	p.finished[status]++
}

func (p *progress) redraw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer == nil {
		return
	}
	if _, rows, ok := console.Size(p.terminal); ok {
		p.show(p.lines(min(busyRows, max(rows-3, 0))))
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
	ids := slices.SortedFunc(maps.Keys(p.busy), compareIDs)
	shown := ids[:min(len(ids), rows)]
	width := 0
	for _, id := range shown {
		width = max(width, len(id))
	}
	var lines []string
	for _, id := range shown {
		lines = append(lines, fmt.Sprintf("  %-*s  %s", width, console.Line(id), p.describe(p.busy[id])))
	}
	if len(shown) < len(ids) {
		lines = append(lines, p.style.Paint(console.Faint, fmt.Sprintf("  and %d more", len(ids)-len(shown))))
	}
	total := fmt.Sprintf("%s  %d of %s done", time.Since(p.started).Truncate(time.Second), p.finished.total(), console.Count(p.nodes, "node"))
	if len(p.finished) > 0 {
		total += ": " + p.finished.describe(p.style)
	}
	return append(lines, total)
}

func (p *progress) describe(at step) string {
	if at.total <= 0 {
		return p.style.Paint(console.Faint, console.Line(at.state))
	}
	filled := min(max(at.done, 0), at.total) * barWidth / at.total
	bar := p.style.Paint(console.Cyan, strings.Repeat("━", filled)) + p.style.Paint(console.Faint, strings.Repeat("─", barWidth-filled))
	return fmt.Sprintf("%s %*d/%d  %s", bar, len(fmt.Sprint(at.total)), at.done, at.total, console.Line(at.state))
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
