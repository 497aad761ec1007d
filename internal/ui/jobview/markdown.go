package jobview

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/console"
	"kmaster/internal/ui/markup"
)

const (
	// leastShare is the least room that a result is cut to, when they do not all fit.
	leastShare = 8000
	// keptGroups is more results than a comment has room to name.
	keptGroups = markup.CommentLimit / 16
)

// markdownPrinter writes a report that fits a pull-request comment, with what needs attention most at the top.
type markdownPrinter struct {
	w *bufio.Writer
	*grouping
	kept    []*group
	dropped int // nodes whose result there was no chance of showing
}

func newMarkdown(w *bufio.Writer, head Head, verbose bool) *markdownPrinter {
	return &markdownPrinter{w: w, grouping: newGrouping(head, console.Painter{}, verbose)}
}

func (p *markdownPrinter) node(id string, node report.Node) error {
	if p.add(id, node) {
		p.keepWorst()
	}
	return nil
}

func (p *markdownPrinter) keepWorst() {
	p.kept = worstFirst(append(p.kept, p.take()...))
	size, count := 0, 0
	p.kept = slices.DeleteFunc(p.kept, func(nodes *group) bool {
		if size > 2*maxHeldText || count == keptGroups {
			p.dropped += len(nodes.ids)
			return true
		}
		size, count = size+len(nodes.text), count+1
		return false
	})
}

func (p *markdownPrinter) end(job report.Job, nodes statusCounts) error {
	p.keepWorst()
	head := "### " + markup.Text(p.summary(job, nodes)) + "\n\n" + markup.Text(strings.Join(factsOf(job), ", ")) + "\n"
	if job.Error != "" {
		head += "\n**error**\n\n" + markup.Fence("text", markup.Clip(job.Error, leastShare/4))
	}
	if p.dropped > 0 {
		head += fmt.Sprintf("\nThe results of %s are only counted here.\n", console.Count(p.dropped, "node"))
	}
	text := markup.Fit(head, p.blocks(0), 0)
	if len(text) > markup.CommentLimit {
		share := max(leastShare, (markup.CommentLimit-leastShare/2)/len(p.kept))
		text = markup.Fit(head, p.blocks(share), markup.CommentLimit)
	}
	_, err := p.w.WriteString(text)
	return err
}

// blocks returns each result in at most limit bytes, or whole if that is 0.
func (p *markdownPrinter) blocks(limit int) []markup.Block {
	var blocks []markup.Block
	for _, nodes := range p.kept {
		heading := fmt.Sprintf("#### %s: %s\n", markup.Code(nodes.title()), markup.Text(p.style.label(string(nodes.status))))
		if counts := nodes.counts(p.style); counts != "" && !p.style.command {
			heading += "\n" + counts + "\n"
		}
		items := nodes.items(p.style)
		slices.SortStableFunc(items, func(a, b markup.Item) int { return urgency(b) - urgency(a) })
		states := make([]markup.Block, len(items))
		for i, item := range items {
			states[i] = blockOf(item, limit/3)
		}
		blocks = append(blocks, markup.Block{Name: nodes.title(), Full: markup.Fit(heading, states, limit), Brief: heading})
	}
	return blocks
}

func urgency(item markup.Item) int {
	if item.Badge.Tone == markup.Bad {
		return 1
	}
	return 0
}

// blockOf clips an item's text and its diff to limit bytes each, unless that is 0.
func blockOf(item markup.Item, limit int) markup.Block {
	line := "**" + markup.Text(item.Badge.Text) + "**"
	for _, code := range []string{item.Title, item.Note} {
		if code != "" {
			line += " " + markup.Code(code)
		}
	}
	body := ""
	if item.Text != "" {
		body += "\n" + markup.Fence("text", markup.Clip(item.Text, cmp.Or(limit, len(item.Text))))
	}
	if item.Diff != "" {
		body += "\n" + markup.Fence("diff", markup.Clip(item.Diff, cmp.Or(limit, len(item.Diff))))
	}
	block := markup.Block{Name: cmp.Or(item.Title, item.Badge.Text), Full: line + "\n" + body, Brief: line + "\n"}
	if !item.Open && body != "" {
		block.Full = markup.Details(item.Badge.Text+": "+item.Title+" ("+item.Note+")", body[1:])
	}
	return block
}
