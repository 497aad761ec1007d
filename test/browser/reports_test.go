//go:build browser

package browser

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

const background = "getComputedStyle(document.body).backgroundColor"

func TestTheMatrix(t *testing.T) {
	w := harness.NewWorkspace(t)
	w.Run("kmaster", "init").Expect(0)
	b := open(t, w.Run("kmaster", "matrix", "-o", "html").Expect(0).Stdout)
	rows, err := csv.NewReader(strings.NewReader(w.Run("kmaster", "matrix", "-o", "csv").Expect(0).Stdout)).ReadAll()
	must.Succeed(t, err)
	var bundles, marks []string
	for _, row := range rows[1:] {
		bundles, marks = append(bundles, row[0]), append(marks, row[1:]...)
	}
	b.expect(visible("tbody th"), strings.Join(bundles, "|"))
	b.expect(`[...document.querySelectorAll("td")].map(e => e.textContent).join("|")`, strings.Join(marks, "|"))
	b.expect(visible(".panel"), "")

	logrotateOnVagrant := fmt.Sprintf("tr:nth-child(%d) td:nth-child(%d) .cell", slices.Index(bundles, "logrotate")+1, slices.Index(rows[0], "Vagrant")+1)
	b.expect(visible(logrotateOnVagrant), "n")
	b.click(logrotateOnVagrant)
	b.expect(visible(".panel > summary b"), "logrotate")
	b.expect(visible(".diff"), "")
	b.click(".item > summary")
	b.expect(visible(".diff .good")+`.includes("+    rotate 5")`, "true")
	b.photograph("matrix")
	b.click(logrotateOnVagrant)
	b.expect(visible(".panel"), "")

	b.filter("MAXPODS")
	b.expect(visible("tbody th"), "kubelet")
	b.expect(`[...new Set(`+visible(".item small")+`.split("|"))]`, "file.serialize /etc/kubernetes/kubelet.yaml")
	b.filter("no such text")
	b.expect(visible("tbody th, .panel, #hint"), "Nothing matches the filter.")

	b.prefer("dark")
	b.expect(background, "rgb(15, 18, 24)")
	b.click("#theme")
	b.expect(background, "rgb(245, 246, 248)")
}

func TestADiff(t *testing.T) {
	w := harness.NewWorkspace(t)
	for side, pods := range map[string]string{"before": "110", "after": "{{ 200 if 'node' in grains.roles else 110 }}"} {
		w.Write(side+"/top.sls.yaml", "matrix: {roles: {master: , node: }, providers: {gce: }}\nbase: {'*': [main]}\n")
		w.Write(side+"/states/main.sls", "settings: {file.managed: [name: /a, contents: \"maxPods: "+pods+"\"]}\n")
	}
	b := open(t, w.Run("kmaster", "diff", "./before", "./after", "-o", "html").Expect(0).Stdout)
	b.expect(visible(".cell"), "no changes|1 change")
	b.click(".cell.changed")
	b.expect(visible(".panel > summary b, .diff .bad, .diff .good"), "settings|-maxPods: 110|+maxPods: 200")
	b.photograph("diff")
}

func TestAJob(t *testing.T) {
	c := harness.NewCluster(t)
	c.States(`
settings:
  file.managed:
    - name: $DIR/{{ grains.id }}.yaml
    - contents: "kind: KubeletConfiguration\nmaxPods: {{ pillar.get('pods', 110) }}\nport: 10250"
check:
  cmd.run:
    - name: echo no space left >&2; exit 1
    - onlyif: test -e $DIR/{{ grains.id }}.full
`)
	for _, id := range []string{"w1", "w2", "w3"} {
		c.Join(id)
	}
	c.Kmaster("apply").Expect(0)
	c.Write("w3.full", "")
	b := open(t, c.Kmaster("apply", "--set", "pods=200", "-o", "html").Expect(1).Stdout)
	b.expect(visible("h1 .badge"), "1 failed|2 changed")
	b.expect(visible(".panel > summary b"), "w3|w1|w2")
	b.photograph("job")
	b.click(".cell.changed")
	b.expect(visible(".panel > summary b, .diff .bad, .diff .good"), "w1|-maxPods: 110|+maxPods: 200")
	b.filter("no space")
	b.expect(visible(".cell, .item b"), "w3|check")
}

func TestHostileContentStaysText(t *testing.T) {
	const hostile = `</pre></script></title>"'><img src=x onerror=window.ran=1><script>window.ran=1</script>`
	quoted := strconv.Quote(hostile)
	w := harness.NewWorkspace(t)
	w.Write("top.sls.yaml", "matrix: {roles: {r: {mark: "+quoted+"}}, providers: {p: {title: "+quoted+"}}}\nbase: {'*': [main]}\n")
	w.Write("states/main.sls", quoted+": {file.managed: [name: /a, contents: "+quoted+"]}\n")
	w.Write("root/a", "old\n")
	for _, page := range []string{
		w.Run("kmaster", "matrix", "-o", "html").Expect(0).Stdout,
		w.Run("kminion", "apply", "--root", "root", "--data-dir", "data", "-o", "html").Expect(0).Stdout,
	} {
		b := open(t, page)
		b.click(".cell")
		b.expect(visible(".item b"), hostile)
		b.expect(`document.querySelector(".diff .good").textContent`, "+"+hostile+"\n")
		b.expect(`[window.ran, document.images.length, document.scripts.length]`, ",0,1")

		// Were escaping to fail, the page's policy would still stop a script.
		b.eval(`document.body.append(Object.assign(document.createElement("script"), {textContent: "window.ran = 1"}))`)
		b.expect(`[window.ran, document.scripts.length]`, ",2")
	}
}
