package pkgrepo_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
)

const (
	stanzas   = sources + ".d/os.sources"
	inlineKey = "Signed-By:\n -----BEGIN PGP PUBLIC KEY BLOCK-----\n .\n mDME\n -----END PGP PUBLIC KEY BLOCK-----\n"
)

func stanza(types, suites, components, rest string) string {
	return fmt.Sprintf("Types: %s\nURIs: http://x/a/\nSuites: %s\nComponents: %s\n%s", types, suites, components, rest)
}

func TestStanzasAreEdited(t *testing.T) {
	const line, signed, other = "name: 'deb http://x/a s main'", "Signed-By: /old.gpg\n", "\nTypes: deb\nURIs: http://y\nSuites: ./\n"
	plain := stanza("deb", "s", "main", signed)
	for _, c := range []struct{ sls, before, after string }{
		{"managed: [" + line + ", disabled: true]", "# ours\n" + plain + other, "# ours\n" + plain + "Enabled: no\n" + other},
		{"managed: [" + line + "]", "enabled: False\n" + plain, "Enabled: yes\n" + plain},
		{"managed: [" + line + ", signedby: /new.gpg]", stanza("deb deb-src", "s", "main", inlineKey+"X-Name: a\n"), stanza("deb deb-src", "s", "main", "Signed-By: /new.gpg\nX-Name: a\n")},
		{"managed: [" + line + ", signedby: /new.gpg]", stanza("deb", "s\n# no\n t", "main", signed), stanza("deb", "s", "main", "Signed-By: /new.gpg\n\n") + stanza("deb", "t", "main", signed)},
		{"managed: [" + line + ", enabled: false]", stanza("deb", "s", "main extra", ""), stanza("deb", "s", "extra", "\n") + stanza("deb", "s", "main", "Enabled: no\n")},
		{"managed: [" + line + ", comps: 'main,extra', architectures: 'a,b', comments: why]", plain, "#why\n" + stanza("deb", "s", "main extra", signed+"Architectures: a b\n")},
		{"managed: [name: 'deb-src http://x/a s main']", stanza("deb", "s", "main", inlineKey), "Types: deb deb-src\nURIs: http://x/a/\nSuites: s\nComponents: main\n" + inlineKey},
		{"managed: [name: 'deb [trusted=yes] http://y ./', file: /" + stanzas + "]", plain, plain + other + "Trusted: yes\n"},
		{"absent: [" + line + "]", plain + other, other[1:]},
		{"absent: [" + line + "]", stanza("deb", "s t", "main", signed), stanza("deb", "t", "main", signed)},
		{"absent: [" + line + "]", plain, ""},
	} {
		for _, end := range []string{"\n", "\r\n"} {
			n := staged(t, "Debian", "x: {pkgrepo."+c.sls+"}", map[string]string{stanzas: "0644 " + strings.ReplaceAll(c.before, "\n", end)})
			n.Converges()
			if got, want := strings.TrimPrefix(n.Files()[stanzas], "0644 "), strings.ReplaceAll(c.after, "\n", end); got != want || n.Files()[sources] != "" {
				t.Errorf("%s: got %q, want %q; sources.list is %q", c.sls, got, want, n.Files()[sources])
			}
		}
	}
	seed := map[string]string{stanzas: "0644 " + stanza("deb", "s", "main", inlineKey)}
	staged(t, "Debian", "x: {pkgrepo.managed: ["+line+"]}", seed).Apply("ok x")
	staged(t, "Debian", "x: {pkgrepo.managed: ["+line+", clean_file: true, file: /"+own+"]}", seed).Apply("ok x")
	twice := staged(t, "Debian", "x: {pkgrepo.managed: ["+line+", clean_file: true, file: /"+own+"]}",
		map[string]string{stanzas: "0644 " + plain, own: "0644 deb http://x/a s main\n"})
	twice.Converges()
	if twice.Files()[own] != "" || twice.Files()[stanzas] != "0644 "+plain {
		t.Errorf("got %q", twice.Files())
	}
	staged(t, "Debian", "x: {pkgrepo.managed: [name: 'deb http://x/a s extra', file: /"+own+"]}", seed).Refuses("a line cannot share")
}

// inUse maps each type, suite and component that simple stanzas enable to its key.
func inUse(text string) map[string]string {
	all := map[string]string{}
	for paragraph := range strings.SplitSeq(strings.TrimPrefix(text, "0644 "), "\n\n") {
		fields := map[string]string{}
		for line := range strings.Lines(paragraph) {
			name, text, _ := strings.Cut(line, ":")
			fields[name] = strings.TrimSpace(text)
		}
		for kind := range strings.FieldsSeq(fields["Types"]) {
			for suite := range strings.FieldsSeq(fields["Suites"]) {
				for component := range strings.FieldsSeq(fields["Components"]) {
					if fields["Enabled"] != "no" {
						all[kind+" "+suite+" "+component] = fields["Signed-By"]
					}
				}
			}
		}
	}
	return all
}

func TestAnEditLeavesTheOtherRepositoriesOfAStanza(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	for range 8 {
		text := "0644 " + stanza("deb deb-src", "s t", "a b", "Signed-By: /k0\n")
		want := inUse(text)
		for range 6 {
			kind, suite, component, key := pick("deb", "deb-src"), pick("s", "t"), pick("a", "b", "c"), pick("/k0", "/k1")
			form := pick("absent: [%s]", "managed: [%s, disabled: true]", "managed: [%s]")
			sls := "x: {pkgrepo." + fmt.Sprintf(form, fmt.Sprintf("name: 'deb%s [signed-by=%s] http://x/a %s %s', file: /%s", kind[3:], key, suite, component, stanzas)) + "}"
			name := kind + " " + suite + " " + component
			delete(want, name)
			if form == "managed: [%s]" {
				want[name] = key
				for other := range want {
					if strings.Fields(other)[1] == suite {
						want[other] = key
					}
				}
			}
			n := staged(t, "Debian", sls, map[string]string{stanzas: text})
			n.Run(t.Context(), false)
			n.Apply("ok x")
			if after := n.Files()[stanzas]; !maps.Equal(inUse(after), want) {
				t.Fatalf("%s\nmade of %s\n%s", sls, text, after)
			}
			text = n.Files()[stanzas]
		}
	}
}
