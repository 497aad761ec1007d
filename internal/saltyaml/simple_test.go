package saltyaml

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"kmaster/internal/value"
)

const typicalSLS = `# A comment
/etc/motd:
  file.managed:
    - source: salt://motd#1   # another
    - mode: '0644'
    - context: {"port": 80, names: [a b, 'c', 010], none: {}}

    - require:
      - pkg: base
      - sls: users
empty:
"list":
- - yes
  - 1.5
-   a: ~
    b: it's [so], "really"
`

func outline(n Node) string {
	text := fmt.Sprintf("(%d %s=%s", n.Line, value.Repr(n.Key), value.Repr(n.Value))
	for _, child := range n.Children {
		text += outline(child)
	}
	return text + ")"
}

// agrees checks what the simple reader makes of a text against the full parser. It reports whether it made anything.
func agrees(t *testing.T, text string) bool {
	t.Helper()
	opts := Options{Ordered: len(text)%2 == 0}.located("f")
	simple, ok := parseSimple(text, opts)
	if !ok {
		return false
	}
	if full, err := parseFull([]byte(text), opts); err != nil || outline(simple) != outline(full) {
		t.Fatalf("%q:\nsimple %s\nfull   %s, %v", text, outline(simple), outline(full), err)
	}
	return true
}

func TestATypicalSLSNeedsNoFullParser(t *testing.T) {
	if !agrees(t, typicalSLS) {
		t.Error("the simple reader gave up")
	}
}

func TestTheSimpleReaderAgreesWithTheFullParser(t *testing.T) {
	const rounds = 8000
	random := rand.New(rand.NewPCG(1, 2))
	pieces := append(strings.Split("-?:,[]{}#&*!|>%@`=<'\"\\~.1a \t\r\n", ""), "", "", " ", "  ", "\n", "\n  ", "\n    ", "- ", ": ", " #",
		"\n- ", "\nk: ", "\n  k:", "''", "<<", "---", "...", "no", "é", strings.Repeat("k", 1030), strings.Repeat(" ", 1030))
	seeds := []string{typicalSLS, "a: b\n", "- a\n", "a:\n- b: c\n  d:\n  - e\nf: g", "a: [b, {c: d}]\n", "- 'a': \"b\"\n"}
	read := 0
	for range rounds {
		text := seeds[random.IntN(len(seeds))]
		for range 1 + random.IntN(3) {
			at := random.IntN(len(text) + 1)
			text = text[:at] + pieces[random.IntN(len(pieces))] + text[min(at+random.IntN(3), len(text)):]
		}
		if agrees(t, text) {
			read++
		}
	}
	if read < rounds/10 {
		t.Errorf("only %d texts were compared", read)
	}
}

func FuzzSimpleReader(f *testing.F) {
	f.Add(typicalSLS)
	f.Fuzz(func(t *testing.T, text string) { agrees(t, text) })
}
