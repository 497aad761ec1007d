package engine_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/internal/salt/value"
	"kmaster/test/statetest"
)

func TestAFileThatHeldASecretHidesItsDiffUntilItIsReplaced(t *testing.T) {
	node := statetest.New(t, `conf: {file.managed: [name: $DIR/conf, contents_pillar: key]}`)
	node.Job.Pillar.Set("key", value.NewSecret("correct horse"))
	node.Apply("changed conf")
	node.Job.Pillar.Delete("key")
	for _, step := range []struct {
		sls    string
		hidden bool
	}{
		{`conf: {file.replace: [name: $DIR/conf, pattern: horse, repl: mare, backup: .bak]}`, true},
		{`conf: {file.managed: [name: $DIR/copy, source: $DIR/conf.bak]}`, true},
		{`conf: {file.managed: [name: $DIR/conf, contents: first]}`, true},
		{`conf: {file.managed: [name: $DIR/conf, contents: second]}`, false},
		{`conf: {file.append: [name: $DIR/copy, text: more]}`, true},
	} {
		node.Put("main.sls", step.sls)
		for _, said := range []string{statetest.Describe(node.DryRun()), statetest.Describe(node.Apply("changed conf"))} {
			if strings.Contains(said, "correct") || strings.Contains(said, "<hidden") != step.hidden {
				t.Errorf("%s: %s", step.sls, said)
			}
		}
	}
}

func TestASecretFileIsOnRecordBeforeItIsWritten(t *testing.T) {
	node := statetest.New(t, `
conf: {file.managed: [name: $DIR/conf, contents_pillar: key]}
look: {cmd.run: [name: 'cp $DIR/../data/journal $DIR/seen']}`)
	node.Job.Pillar.Set("key", value.NewSecret("correct horse"))
	node.Apply("changed conf", "changed look")
	info, err := os.Stat(filepath.Join(node.Job.DataDir, "journal"))
	if seen := node.Files()["seen"]; err != nil || info.Mode().Perm() != 0o600 || !strings.Contains(seen, node.Expand(`{"secret":"$DIR/conf"}`)) {
		t.Errorf("in mid-run the journal was %s (%v)", seen, err)
	}
}

func TestATransformedSecretIsNotReported(t *testing.T) {
	const key = "zebra-quokka-walrus"
	forms := []string{
		"quokka", "akkouq", "q u o k", "'q', 'u'", "71 75 6f", fmt.Sprintf("%x", sha256.Sum256([]byte(key)))[:10],
		base64.StdEncoding.EncodeToString([]byte(key))[4:14], base64.StdEncoding.EncodeToString([]byte("u:" + key))[4:14],
	}
	for _, made := range []string{
		"key|upper", "key|title", "key[3:-2]", "key|reverse", "key|join(' ')", "key|list", "key|sha256", "key|base64_encode",
		"('u:' ~ key)|base64_encode", "key|replace('-', '')",
	} {
		for _, sls := range []string{
			"{{ raise('refused ' ~ made) }}",
			"a: {{ made }}: [",
			"include: [{{ made|string|json }}]",
			"{{ made|string|json }}: 1",
			"a: {file.managed: [name: $DIR/a, mode: {{ made|string|json }}, {{ made|string|json }}: 1]}",
			"a: {test.nop: [require: [{{ made|string|json }}]]}\n{% do salt['file.file_exists'](made|string) %}",
			"{{ made|string|json }}: {test.fail_without_changes: []}\nb: {test.nop: [require: [sls: main]]}",
			"a: {cmd.run: [name: 'echo \"$V\"; echo \"$V\" >&2; false', env: {V: {{ made|string|json }}}]}",
		} {
			checkUnsaid(t, "{% set key = pillar.key %}{% set made = "+made+" %}"+sls, key, forms)
		}
	}
	for _, filter := range []string{"base64", "rev", "sha256sum", "od -An -tx1", "tr a-z A-Z", "cut -c5-14"} {
		said := checkUnsaid(t, "a: {cmd.run: [name: 'printf {{ pillar.key }} | "+filter+"; echo; echo {{ pillar.plain }}; ls /nowhere']}", key, forms)
		if !strings.Contains(said, "\nrelease20260101") || !strings.Contains(said, "No such file") {
			t.Errorf("plain text is hidden in %s", said)
		}
	}
}

func checkUnsaid(t *testing.T, sls, key string, forms []string) string {
	t.Helper()
	node := statetest.New(t, sls)
	node.Job.Pillar.Update(value.NewDict("key", value.NewSecret(key), "plain", "release20260101"))
	said := ""
	node.Job.Progress = func(_, _ int, running string) { said += running + "\n" }
	result := node.Apply()
	said += statetest.Describe(result) + result.Calls
	for _, form := range forms {
		if strings.Contains(strings.ToLower(said), strings.ToLower(form)) {
			t.Errorf("%s\nsays %s in %s", sls, form, said)
		}
	}
	return said
}
