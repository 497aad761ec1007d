package compare_test

import (
	"strings"
	"testing"

	"kmaster/cmd/kmaster/internal/diff/difftest"
	"kmaster/internal/ui/cli"
)

func password(word string) string {
	return "-- pillar/top.sls --\nbase: {'*': [p]}\n-- pillar/p.sls --\npw: " + word + "\n-- states/t --\npw={{ pillar.pw }} {{ x|default('') }}\n-- states/d/t --\n{{ pillar.pw }}\n"
}

func TestPublishedReportsCountTheLinesOfPrivateFiles(t *testing.T) {
	const (
		managed = "/etc/app/f: {file.managed: [makedirs: true, contents: 'pw={{ pillar.pw }}'"
		closed  = "m: {file.managed: [name: /etc/app/f, mode: 600, replace: false]}\n"
	)
	for name, sls := range map[string][2]string{
		"mode":             {managed + ", mode: '0640']}"},
		"mode at BASE":     {managed + ", mode: 600]}", managed + ", mode: 644]}"},
		"mode at HEAD":     {managed + "]}", managed + ", mode: 600]}"},
		"mode set later":   {managed + "]}\n" + closed},
		"removed":          {managed + ", mode: 600]}", "/etc/app/f: file.absent"},
		"state dropped":    {managed + ", mode: 600]}", "a: test.nop"},
		"added":            {"a: test.nop", managed + ", mode: 600]}"},
		"folder":           {"/etc/app: {file.directory: [mode: 750]}\n" + managed + "]}"},
		"dir_mode":         {managed + ", dir_mode: 700]}"},
		"through a link":   {"/p: {file.directory: [mode: 700]}\n/etc/app: {file.symlink: [target: /p]}\n" + managed + "]}"},
		"root's home":      {"/root/.netrc: {file.managed: [contents_pillar: pw]}"},
		"file_mode":        {"/d: {file.recurse: [source: 'salt://d', template: jinja, file_mode: 600]}"},
		"dataset":          {"/f: {file.serialize: [dataset: {k: {{ pillar.pw }} }, mode: 600, serializer: json]}"},
		"merged, no mode":  {"/f: {file.serialize: [dataset: {k: {{ pillar.pw }} }, merge_if_exists: true, serializer: json]}"},
		"key, no mode":     {"/f: {file.managed: [contents: ['{{ pillar.pw }}', AGE-SECRET-" + "KEY-1QZ8R4VTN2LXW7K3M9PDJ5HC6]]}"},
		"not created":      {"/f: {file.managed: [contents_pillar: pw, mode: 600, create: false]}"},
		"context":          {"/f: {file.managed: [source: [/on/node, 'salt://t'], template: jinja, context: {x: {{ pillar.pw }} }, mode: 600]}"},
		"copy":             {managed + ", mode: 600]}\n/g: {file.copy: [source: /etc/app/f, force: true]}"},
		"literal edit":     {closed + "e: {file.append: [name: /etc/app/f, text: word-one]}", closed + "e: {file.append: [name: /etc/app/f, text: word-two]}"},
		"repl, no mode":    {"/f: {file.replace: [pattern: '^pw=.*', repl: 'pw={{ pillar.pw }}']}"},
		"text, no mode":    {"/f: {file.append: [text: 'pw={{ pillar.pw }}']}"},
		"late template":    {"{% raw %}/f: {file.managed: [contents: 'pw={{ pillar.pw }}', template: jinja, create: false]}{% endraw %}"},
		"source, no mode":  {"/f: {file.blockreplace: [source: 'salt://t', append_if_not_found: true]}"},
		"ini, no mode":     {"/f: {ini.options_present: [sections: {db: {pw: {{ pillar.pw }} }}]}"},
		"crontab":          {"pw: {cron.env_present: [value: {{ pillar.pw }}]}"},
		"one state allows": {managed + ", mode: 600]}\ne: {file.append: [name: /etc/app/f, text: x, show_changes: true]}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			base, edits := password("word-one")+difftest.MainSLS+sls[0]+"\n", password("word-two")
			if sls[1] != "" {
				edits += difftest.MainSLS + sls[1] + "\n"
			}
			for _, format := range []string{"markdown", "html"} {
				difftest.Trees(t, base, edits, "-o", format).Expect(cli.OK, "private: ", "!word-")
			}
			for _, format := range []string{"text", "json"} {
				difftest.Trees(t, base, edits, "-o", format).Expect(cli.OK, "word-", "!private: ")
			}
		})
	}
}

func TestPublishedReportsShowWhatAnyoneMayRead(t *testing.T) {
	for _, sls := range []string{
		"/f: {file.managed: [contents_pillar: pw]}",
		"/f: {file.managed: [contents_pillar: pw, mode: 600, show_changes: true]}",
		"/etc/a/key: {file.managed: [contents: k, mode: 600, makedirs: true]}\n/etc/f: {file.managed: [contents_pillar: pw]}",
		"/etc/hosts: {file.append: [text: WORD]}",
		"/f: {file.replace: [pattern: a, repl: WORD]}",
		"m: {file.managed: [name: /f, mode: 644]}\n/f: {file.append: [text: '{{ pillar.pw }}']}",
		"c: {cmd.run: [name: 'echo {{ pillar.pw }}']}",
	} {
		version := func(word string) string {
			return password(word) + difftest.MainSLS + strings.ReplaceAll(sls, "WORD", word) + "\n"
		}
		difftest.Trees(t, version("word-one"), version("word-two"), "-o", "markdown").Expect(cli.OK, "word-two", "!private: ")
	}
}

func TestEveryFalseValueHidesADiff(t *testing.T) {
	for _, no := range []string{"show_changes: 0", "show_changes: 'false'", "show_changes: no", "show_diff: 0"} {
		sls := difftest.MainSLS + "/f: {file.managed: [contents_pillar: pw, " + no + "]}\n"
		difftest.Trees(t, password("word-one")+sls, password("word-two")).Expect(cli.OK, "show_changes=False", "!word-")
	}
}

func TestAPrivateStateFailsWithoutQuotingItsText(t *testing.T) {
	edits := difftest.MainSLS + "/f: {file.replace: [pattern: '({{ pillar.pw }}', repl: x]}\n"
	base := password("word-one") + difftest.MainSLS + "a: test.nop\n"
	difftest.Trees(t, base, edits, "-o", "markdown").Expect(cli.Failed, "pattern", "!word-")
}
