package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The chart has no background, so its colours are ones that can be read on both white and black.
const (
	grey = "#768390"
	blue = "#2f81f7"

	barsLeft, barsWidth = 90, 440
	headHeight          = 34
	rowHeight           = 28
)

// chart draws each entrant's run with nothing to do as a bar, on a linear scale.
func chart(entrants []*entrant) string {
	sorted := slices.SortedFunc(slices.Values(entrants), func(a, b *entrant) int { return cmp.Compare(a.unchanged.wall(), b.unchanged.wall()) })
	longest := sorted[len(sorted)-1].unchanged.wall()
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="620" height="%d" viewBox="0 0 620 %[1]d" font-family="sans-serif" font-size="14" fill="%s">`+"\n",
		headHeight+rowHeight*len(sorted), grey)
	fmt.Fprintf(&svg, `<text y="16" font-weight="bold">Wall time of an apply of %d files with nothing to do</text>`+"\n", entrants[0].workload)
	for row, e := range sorted {
		style, width := "", barsWidth*e.unchanged.wall().Seconds()/longest.Seconds()
		if e == entrants[0] {
			style = fmt.Sprintf(` fill="%s" font-weight="bold"`, blue)
		}
		fmt.Fprintf(&svg, `<g transform="translate(%d %d)"%s><text x="-8" y="14" text-anchor="end">%s</text>`, barsLeft, headHeight+rowHeight*row, style, e.name)
		fmt.Fprintf(&svg, `<rect width="%.1f" height="18"/><text x="%.1f" y="14">%s</text></g>`+"\n", width, width+8, seconds(e.unchanged.wall()))
	}
	return svg.String() + "</svg>\n"
}
