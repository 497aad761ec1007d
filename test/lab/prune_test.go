//go:build lab

package lab_test

import "testing"

func TestPruningSparesTheFilesOfRunningUnits(t *testing.T) {
	s := bootSubject(t)
	const (
		apply = `kminion apply --states /root/states --prune >/root/said || { cat /root/said; exit 1; }; cd /etc/systemd/system; echo t-*`
		stays = "stays: test.nop\n"
	)
	s.WriteFile(t, "/root/states/top.sls", "base: {'*': [main]}\n", 0o600)
	s.write(t, stays+`{% for unit in ['t-idle@', 't-many@', 't-one'] %}
/etc/systemd/system/{{ unit }}.service: {file.managed: [contents: "[Service]\nExecStart=sleep infinity"]}
{% endfor %}`)
	s.prints(t, apply, "t-idle@.service t-many@.service t-one.service")
	s.sh(t, `systemctl daemon-reload; systemctl start t-one t-many@a t-many@b; systemctl stop t-many@a`)
	s.write(t, stays)
	s.prints(t, apply, "t-many@.service t-one.service")
	s.sh(t, `systemctl stop t-one t-many@b`)
	s.prints(t, apply, "t-*")
}
