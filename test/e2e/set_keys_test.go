package e2e

import (
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

const readers = greeting + `
templated:
  file.managed: [name: $DIR/{{ grains.id }}.conf, source: salt://conf.jinja, template: jinja]
{% if grains.id == 'w2' %}
chosen:
  file.managed: [name: $DIR/chosen, contents_pillar: "only:w2"]
{% endif %}
`

func TestASetKeyThatNothingHasOrReadsFailsTheJob(t *testing.T) {
	c, _ := fleet(t, readers, "w1", "w2")
	c.Write("states/conf.jinja", "{{ salt['pillar.get']('conf:port', 80) }}\n")
	c.Write("top.sls.yaml", "base: {'*': [main], 'I@extra:yes': [main]}\n")
	c.Write("pillar/top.sls", "base: {'*': [p], w1: [q]}\n")
	c.Write("pillar/p.sls", "password: !secret hunter2\n")
	c.Write("pillar/q.sls", "unused: 1\n")
	apply := func(flags ...string) harness.Result {
		return c.Kmaster(append([]string{"apply", "--set", "only:w2=x"}, flags...)...)
	}
	apply("--set", "word=a", "--set", "conf:port=1", "--set", "extra=no", "--set", "unused=2").Expect(0)
	apply("--set", "picked=1", "--target", "I@picked:1", "--dry-run").Expect(0)
	apply("--set", "conf:prot=2", "--dry-run").Expect(1, `--set key "conf:prot" (did you mean "conf:port"?)`)
	apply("--target", "w1", "--dry-run").Expect(1, `--set key "only:w2"`)

	// Going back is not checked, although w1 alone does not read all these keys.
	apply("--set", "word=b").Expect(0)
	c.Kmaster("rollback", "--target", "w1").Expect(0)
	must.Equal(t, "the word", c.Read("w1.out"), "a\n")

	apply("--set", "wrod=c").Expect(1, `"wrod" (did you mean "word"?)`)
}

func TestALocalApplyRefusesAnUnreadSetKeyBeforeItChangesAnything(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	w.States(greeting)
	apply := func(flags ...string) harness.Result {
		return w.Run("kminion", append([]string{"apply", "--id", "n", "--data-dir", "data"}, flags...)...)
	}
	apply("--set", "wrod=a", "--dry-run").Expect(1, `did you mean "word"?`)
	apply("--set", "wrod=a").Expect(1, `did you mean "word"?`)
	must.Equal(t, "the file exists", w.Exists("n.out"), false)
	apply("--set", "word=a").Expect(0)
	must.Equal(t, "the word", w.Read("n.out"), "a\n")
}
