package diff

import (
	"fmt"
	"slices"
	"strings"

	"kmaster/cmd/kmaster/internal/diff/compare"
	"kmaster/internal/ui/markup"
)

// markdown puts errors first and warnings last, and cuts long diffs short before it leaves a change out.
func (r *result) markdown(limit int) string {
	head := fmt.Sprintf("### kmaster diff\n\nFrom %s to %s: **%s**", markup.Text(r.Base), markup.Text(r.Head), markup.Text(r.summary()))
	blocks := r.problemBlocks("Error", r.Errors)
	blocks = append(blocks, r.notComparedBlocks()...)
	for _, note := range r.Notes {
		blocks = append(blocks, markup.Block{Name: "a note", Full: markup.Text(note)})
	}
	for _, change := range r.Changes {
		title := fmt.Sprintf("**%s** %s (%s) on %s", change.Kind, markup.Code(change.ID), markup.Code(subtitle(change)), markup.Text(r.where(change.Profiles, change.Workflow)))
		if len(change.Triggers) > 0 {
			triggers := slices.Clone(change.Triggers)
			for i, id := range triggers {
				triggers[i] = markup.Code(id)
			}
			title += ". Triggers " + strings.Join(triggers, ", ")
		}
		block := markup.Block{Name: change.ID, Full: title}
		if change.Diff != "" {
			block.Full, block.Brief = title+"\n\n"+markup.Fence("diff", change.Diff), title+". _Its diff is left out._"
		}
		// One long diff would otherwise be dropped whole.
		if share := limit / max(2, len(r.Changes)+1); len(change.Diff) > share && share > minMaxSize/4 {
			block.Brief = title + "\n\n" + markup.Fence("diff", markup.Clip(change.Diff, share/2))
		}
		blocks = append(blocks, block)
	}
	return markup.Fit(head, append(blocks, r.problemBlocks("Warning", r.Warnings)...), limit)
}

// notComparedBlocks has a list for each reason.
func (r *result) notComparedBlocks() []markup.Block {
	const briefly = 20
	var blocks []markup.Block
	for _, group := range r.notComparedByReason() {
		title := "**Not compared.** " + markup.Text(group[0].Reason) + "\n"
		lines := make([]string, len(group))
		for i, c := range group {
			lines[i] = "\n- " + markup.Code(c.String())
		}
		block := markup.Block{Name: "not compared: " + group[0].String(), Full: title + strings.Join(lines, "")}
		if len(lines) > briefly {
			block.Brief = fmt.Sprintf("%s%s\n- _%d more are left out._", title, strings.Join(lines[:briefly], ""), len(lines)-briefly)
		}
		blocks = append(blocks, block)
	}
	return blocks
}

func (r *result) problemBlocks(severity string, problems []compare.Problem) []markup.Block {
	var blocks []markup.Block
	for _, p := range problems {
		title := fmt.Sprintf("**%s** at %s, on %s", severity, p.Side, markup.Text(r.where(p.Profiles, p.Workflow)))
		blocks = append(blocks, markup.Block{
			Name: strings.TrimSpace(strings.ToLower(severity) + " " + p.Pos.String()), Full: title + "\n\n" + markup.Fence("", p.Error()),
		})
	}
	return blocks
}
