//go:build browser

package browser

import (
	"strconv"
	"testing"

	"kmaster/test/harness"
)

const background = "getComputedStyle(document.body).backgroundColor"

func TestTheMatrix(t *testing.T) {
	w := harness.NewWorkspace(t)
	w.Run("kmaster", "init").Expect(0)
	b := open(t, w.Run("kmaster", "matrix", "-o", "html").Expect(0).Stdout)
	b.expect(visible("tbody th"), "base|docker|etcd|kube-proxy|kubelet|logrotate")
	b.expect(visible("tr:nth-child(6) .cell"), "M n|n|M n|M n")
	b.expect(visible(".panel"), "")

	const logrotateOnVagrant = "tr:nth-child(6) td:nth-child(3) .cell"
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
