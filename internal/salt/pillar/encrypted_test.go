package pillar_test

import (
	"strings"
	"testing"

	"filippo.io/age"

	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/test/treetest"
)

// vault compiles pillars in which $A and $B stand for the ciphertexts of "alpha: #1" and "beta".
type vault struct {
	t         *testing.T
	fill      func(string) string
	keys      pillar.Keys
	decrypted []string
}

func newVault(t *testing.T) *vault {
	identity, _ := age.GenerateX25519Identity()
	other, _ := age.GenerateX25519Identity()
	a, _ := secret.Encrypt(identity.Recipient(), []byte("alpha: #1"))
	b, _ := secret.Encrypt(identity.Recipient(), []byte("beta"))
	foreign, _ := secret.Encrypt(other.Recipient(), []byte("gamma"))
	v := &vault{t: t, fill: strings.NewReplacer("$A", a, "$B", b, "$FOREIGN", foreign, "$HEAD", b[:5], "$TAIL", b[5:], "$CUT", a[:200]).Replace}
	v.keys.Decrypt = func(c secret.Ciphertext) (string, error) {
		plain, err := c.Decrypt(identity)
		v.decrypted = append(v.decrypted, plain)
		return plain, err
	}
	return v
}

func (v *vault) compile(sls string, set ...string) (*value.Dict, error) {
	files := treetest.FromMap(map[string]string{
		"top.sls": "base: {'*': [main]}", "main.sls": v.fill(sls), "all.yaml": v.fill("mine: $A\ntheirs: $B\nbroken: $CUT\n"),
	})
	for i := range set {
		set[i] = v.fill(set[i])
	}
	grains := treetest.Dict(v.t, v.fill("{id: w1, copied: $B, head: $HEAD, tail: $TAIL}"))
	v.decrypted = nil
	return v.keys.Compile(v.t.Context(), &tree.Tree{States: tree.FromList(nil), Pillar: files}, grains, set, render.NewCache())
}

const importAll = "{% import_yaml 'all.yaml' as all %}"

func TestACiphertextCanBePastedWhereverAValueCan(t *testing.T) {
	v := newVault(t)
	for _, sls := range []string{
		"key: $A", "key: '$A'", `key: "$A"  # note`, "{key: $A, n: 1}", "key: [$A, plain]", "key:\n  - {a: $A}", "key: |\n  $A\n", "key: >-\n  $A",
		"key: !secret $A", "\ufeffkey: $A \r\n", "#!json\n{\"key\": \"$A\"}", "{% set x = '$A' %}key: {{ x | default('y') | yaml_encode }}",
		importAll + "key: {{ all.mine }}", importAll + "key: {{ {'a': all.mine} | json }}", "key: $B\nother: 1\nthird: $CUT",
	} {
		var set []string
		if strings.Contains(sls, "third") {
			set = []string{"key=$A", "third=null"}
		}
		data, err := v.compile(sls, set...)
		if texts := value.SecretTexts(data.Get("key")); err != nil || len(texts) != 1 || texts[0] != "alpha: #1" || len(v.decrypted) != 1 {
			t.Errorf("%s: got %q, %v, having decrypted %q", sls, texts, err, v.decrypted)
		}
	}
	data, err := v.compile(importAll+"url: db://u:{{ all.theirs }}@h/{{ all.theirs }}x\nreplaced: $A", "replaced=typed")
	if got := strings.Join(value.SecretTexts(data), " "); err != nil || got != "db://u:beta@h/betax typed" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestACiphertextThatCannotBeUsedIsAnError(t *testing.T) {
	v := newVault(t)
	for sls, want := range map[string]string{
		"a: 1\nb: {c: $CUT}":                     "main.sls:2: the pillar key b:c: the encrypted value is damaged",
		"a: 1\nb: $FOREIGN":                      "main.sls:2: the pillar key b: the value was encrypted for another cluster",
		importAll + "a: {{ all.broken }}":        "all.yaml:3: the pillar key a: the encrypted value is damaged",
		"$A: 1":                                  "main.sls:1: a key cannot be an encrypted value",
		importAll + "a: {{ all.mine | sha256 }}": "main.sls:1: the filter sha256 would work on the ciphertext",
		importAll + "a: {{ ('u:' ~ all.mine) | base64_encode }}":            "the filter base64_encode would work on the ciphertext",
		importAll + "a: {{ salt['hashutil.md5_digest'](all.mine) }}":        "would work on the ciphertext",
		importAll + "a: {{ all.mine.upper() }}":                             "that a template has cut or changed",
		importAll + "{{ raise(all.mine) }}":                                 "<encrypted value>",
		importAll + "a: {{ grains.copied }}":                                "comes from a grain",
		importAll + "a: {{ grains.head }}{{ grains.tail }}":                 "comes from a grain",
		importAll + "a: {{ ('x: ' ~ grains.copied) | load_yaml | tojson }}": "comes from a grain",
	} {
		_, err := v.compile(sls)
		treetest.WantError(t, err, want)
		if strings.Contains(strings.Join(v.decrypted, ""), "beta") || err != nil && secret.Holds(err.Error()) {
			t.Errorf("%s: decrypted %q, and said %v", sls, v.decrypted, err)
		}
	}
}
