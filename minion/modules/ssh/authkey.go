package ssh

import (
	"strings"
)

// authKey is a line of authorized_keys.
type authKey struct{ options, enc, key, comment string }

// blanks are the only characters that part fields, to sshd.
const blanks = " \t"

// isRemark reports whether sshd passes over a line as empty or a comment.
func isRemark(line string) bool {
	line = strings.TrimLeft(line, blanks+"\r")
	return line == "" || line[0] == '#'
}

// parseAuthKey reads a line as sshd does: as a key or, failing that, as options and a key.
func parseAuthKey(line string) (authKey, bool) {
	line = strings.TrimLeft(line, blanks)
	if strings.HasPrefix(line, "#") {
		return authKey{}, false
	}
	if k, ok := parseBareKey(line); ok {
		return k, true
	}
	end, closed := optionsEnd(line)
	k, ok := parseBareKey(line[end:])
	if !ok || !closed {
		return authKey{}, false
	}
	k.options = line[:end]
	return k, true
}

func parseBareKey(text string) (authKey, bool) {
	enc, text := field(text, blanks)
	key, comment := field(text, blanks+"\r")
	key = strings.NewReplacer("\v", "", "\f", "").Replace(key) // its Base64 decoder skips these
	return authKey{enc: enc, key: key, comment: strings.Join(strings.Fields(comment), " ")}, key != "" && typeForm.MatchString(enc)
}

func field(text, ends string) (first, rest string) {
	text = strings.TrimLeft(text, blanks)
	if end := strings.IndexAny(text, ends); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

// optionsEnd finds the first blank outside quotes. A backslash escapes only a quote, and not another backslash.
func optionsEnd(line string) (end int, closed bool) {
	closed = true
	for ; end < len(line) && (!closed || strings.IndexByte(blanks, line[end]) < 0); end++ {
		if strings.HasPrefix(line[end:], `\"`) {
			end++
		} else if line[end] == '"' {
			closed = !closed
		}
	}
	return end, closed
}

func (k authKey) String() string {
	return strings.TrimLeft(k.options+" "+k.enc+" "+k.key+" "+k.comment, " ")
}
