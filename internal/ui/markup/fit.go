package markup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	// CommentLimit is how many characters GitHub takes in a comment. Fit counts bytes, of which there are never fewer.
	CommentLimit = 65536

	noteRoom  = 1200 // kept free for saying what was left out
	namesRoom = 400
)

// Block is a part of a Markdown report that is shown whole, in brief or not at all.
type Block struct {
	Name  string // text, which names the block if it is left out
	Full  string // Markdown
	Brief string // Markdown, in place of Full if that does not fit; may be empty
}

// Fit returns head and the blocks, a blank line apart, in at most limit bytes, or in full if limit is 0. The blocks
// come in order of importance: most of the room goes to brief forms first, and the rest to full ones. A last paragraph
// says what was left out. head, which is always shown, must leave room for that.
func Fit(head string, blocks []Block, limit int) string {
	head, blocks = terminated(head), slices.Clone(blocks)
	for i, block := range blocks {
		blocks[i].Full, blocks[i].Brief = terminated(block.Full), terminated(block.Brief)
	}
	shown := make([]string, len(blocks))
	size := len(head)
	for i, block := range blocks {
		shown[i] = block.Full
		size += cost(block.Full)
	}
	if limit == 0 || size <= limit {
		return join(head, shown)
	}
	room := limit - len(head) - noteRoom
	forDetail := room / 4
	for i, block := range blocks {
		shown[i] = ""
		if cost(shortest(block)) <= room-forDetail {
			shown[i] = shortest(block)
			room -= cost(shown[i])
		}
	}
	var shortened, absent []string
	for i, block := range blocks {
		switch more := cost(block.Full) - cost(shown[i]); {
		case more <= room || more == 0:
			shown[i], room = block.Full, room-more
		case shown[i] == "" && cost(shortest(block)) > room:
			absent = append(absent, block.Name)
		default:
			room -= cost(shortest(block)) - cost(shown[i])
			shown[i], shortened = shortest(block), append(shortened, block.Name)
		}
	}
	note := fmt.Sprintf("> **Cut to fit %d characters.**%s%s `-o html` and `-o json` have everything.\n",
		limit, list("Shown without detail", shortened), list("Left out", absent))
	return join(head, append(shown, note))
}

func terminated(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

func shortest(block Block) string {
	if len(block.Brief) > len(block.Full) {
		return block.Full
	}
	return cmp.Or(block.Brief, block.Full)
}

func cost(text string) int {
	if text == "" {
		return 0
	}
	return len(text) + len("\n")
}

func join(head string, blocks []string) string {
	var out strings.Builder
	out.WriteString(head)
	for _, block := range blocks {
		if block != "" {
			out.WriteString("\n" + block)
		}
	}
	return out.String()
}

func list(what string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	var quoted []string
	room := namesRoom
	for _, name := range names {
		code := Code(name)
		room -= len(code) + len(", ")
		if room < 0 {
			quoted = append(quoted, "…")
			break
		}
		quoted = append(quoted, code)
	}
	return fmt.Sprintf(" %s (%d): %s.", what, len(names), strings.Join(quoted, ", "))
}
