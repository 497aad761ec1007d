package apache_test

import (
	"testing"

	"kmaster/internal/api/report"
	"kmaster/test/statetest"
)

const etc = "etc/apache2/"

func node(t *testing.T, sls string) *statetest.Node {
	n := statetest.Staged(t, sls)
	n.Seed(map[string]string{
		etc + "mods-available/proxy.load":        "0644 LoadModule",
		etc + "mods-available/proxy.conf":        "0644 ",
		etc + "mods-available/proxy_http.load":   "0644 # Depends: proxy mime\r\nLoadModule",
		etc + "mods-available/mime.load":         "0644 ",
		etc + "mods-available/cgid.load":         "0644 ",
		etc + "mods-available/mpm_event.load":    "0644 ",
		etc + "mods-available/mpm_prefork.load":  "0644 # Conflicts: mpm_event\n",
		etc + "mods-enabled/mime.load":           "-> ../mods-available/mime.load",
		etc + "mods-available/status.load":       "0644 ",
		etc + "mods-enabled/status.load":         "-> ../mods-available/status.load",
		etc + "mods-enabled/mpm_event.load":      "-> ../mods-available/mpm_event.load",
		etc + "sites-available/000-default.conf": "0644 ",
		etc + "sites-available/app.conf":         "0644 ",
		etc + "sites-enabled/000-default.conf":   "-> ../sites-available/000-default.conf",
		etc + "sites-enabled/own.conf":           "0644 written here",
		etc + "conf-available/extra.conf":        "0644 ",
		etc + "conf-available/needy.conf":        "0644 # Depends: proxy\n",
		etc + "conf-enabled/gone.conf":           "-> ../conf-available/gone.conf",

		"var/lib/apache2/site/enabled_by_maint/000-default": "0644 ",
	})
	return n
}

func TestLinksAndRecordsAreThoseOfA2enmodAndCanBeUndone(t *testing.T) {
	n := node(t, `
proxy_http: apache_module.enabled
cgi: apache_module.enabled
status: apache_module.disabled
app.conf: apache_site.enabled
default: apache_site.disabled
extra: apache_conf.enabled
gone: apache_conf.disabled`)
	n.Job.Undoable = statetest.UndoableJob
	before := n.Files()
	n.Apply()
	statetest.Undo(t, n, report.NodeRolledBack)
	n.ExpectFiles(before)
	n.Converges()
	files := n.Files()
	for name, want := range map[string]string{
		etc + "mods-enabled/proxy.conf": "-> ../mods-available/proxy.conf", etc + "mods-enabled/proxy_http.load": "-> ../mods-available/proxy_http.load",
		etc + "mods-enabled/cgid.load": "-> ../mods-available/cgid.load", etc + "sites-enabled/app.conf": "-> ../sites-available/app.conf",
		etc + "sites-enabled/000-default.conf": "", etc + "conf-enabled/gone.conf": "",
		"var/lib/apache2/site/enabled_by_maint/000-default": "", "var/lib/apache2/site/disabled_by_admin/000-default": "0644 ",
	} {
		if files[name] != want {
			t.Errorf("%s: got %q, want %q", name, files[name], want)
		}
	}
	n.Put("main.sls", "proxy: apache_module.disabled")
	n.Refuses("must be disabled first: proxy_http")
	n.Answers(map[string]string{"apache.check_mod_enabled('proxy')": "True", "apache.check_site_enabled('default')": "False", "apache.check_conf_enabled('extra.conf')": "True"})
}

func TestRefusals(t *testing.T) {
	for sls, want := range map[string]string{
		"mpm_prefork: apache_module.enabled": "conflicts with mpm_event",
		"none: apache_module.enabled":        "does not exist",
		"mime: apache_module.disabled":       "force: True",
		"../x: apache_site.enabled":          "no folder or wildcard",
		"own: apache_site.disabled":          "not a symbolic link",
		"needy: apache_conf.enabled":         "needs the module proxy",
	} {
		node(t, sls).Refuses(want)
	}
}
