package modules_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"kmaster/test/statetest"
)

// converging holds the arguments of the functions whose own packages have no case of the contract.
var converging = map[string]string{
	"cloudconfig.written":  "name: $DIR/made, contents: x",
	"cmd.run":              "name: touch $DIR/made, creates: $DIR/made",
	"cmd.script":           "source: 'salt://script', creates: $DIR/made",
	"cmd.wait":             "name: touch $DIR/made, watch: [trigger]",
	"cmd.watch":            "name: touch $DIR/made, watch: [trigger]",
	"cmd.wait_script":      "source: 'salt://script', watch: [trigger]",
	"file.tidied":          "name: $DIR, matches: [ini]",
	"module.watch":         "name: file.touch, m_name: $DIR/made, watch: [trigger]",
	"ini.options_present":  "name: $DIR/ini, sections: {s: {b: 2}}",
	"ini.options_absent":   "name: $DIR/ini, sections: {s: [a]}",
	"ini.sections_present": "name: $DIR/ini, sections: [t]",
	"ini.sections_absent":  "name: $DIR/ini, sections: [s]",
}

// checking holds the functions that never write, and so end the same way on every run.
var checking = map[string]struct{ arguments, planned, applied string }{
	"check.command":                  {"name: 'true'", "ok", "ok"},
	"check.http":                     {"name: 'URL'", "ok", "ok"},
	"check.tcp":                      {"name: 'ADDRESS'", "ok", "ok"},
	"file.exists":                    {"name: $DIR", "ok", "ok"},
	"file.missing":                   {"name: $DIR", "failed", "failed"},
	"http.query":                     {"name: 'URL', status: 200", "unknown", "ok"},
	"http.wait_for_successful_query": {"name: 'URL', status: 200", "unknown", "ok"},
	"test.check_pillar":              {"string: [dir]", "ok", "ok"},
	"test.configurable_test_state":   {"changes: false, result: false", "failed", "failed"},
	"test.fail_with_changes":         {"", "failed", "failed"},
	"test.fail_without_changes":      {"", "failed", "failed"},
	"test.nop":                       {"", "ok", "ok"},
	"test.show_notification":         {"text: hello", "ok", "ok"},
	"test.succeed_with_changes":      {"", "changed", "changed"},
	"test.succeed_without_changes":   {"", "ok", "ok"},
}

func TestFunctionsConverge(t *testing.T) {
	for function, arguments := range converging {
		t.Run(function, func(t *testing.T) {
			node := statetest.New(t, "trigger: {file.managed: [name: $DIR/trigger]}\nx: {"+function+": ["+arguments+"]}")
			node.Put("script", "#!/bin/sh\ntouch $DIR/made\n")
			const ini = "0644 [s]\na = 1\n"
			node.Seed(map[string]string{"ini": ini})
			// A command's output cannot be planned, so only the statuses are compared.
			node.DryRun("changed trigger", "changed x")
			node.Apply("changed trigger", "changed x")
			files := node.Files()
			if files["made"] == "" && files["ini"] == ini {
				t.Error("the apply did nothing")
			}
			node.Apply("ok trigger", "ok x")
			node.ExpectFiles(files)
		})
	}
}

func TestChecksWriteNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	places := strings.NewReplacer("URL", server.URL, "ADDRESS", server.Listener.Addr().String())
	for function, c := range checking {
		t.Run(function, func(t *testing.T) {
			node := statetest.New(t, "x: {"+function+": ["+places.Replace(c.arguments)+"]}")
			node.DryRun(c.planned + " x")
			node.Apply(c.applied + " x")
			node.Apply(c.applied + " x")
			node.ExpectFiles(nil)
		})
	}
}
