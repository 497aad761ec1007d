//go:build lab

package modules_test

import "testing"

func TestApacheLeavesWhatDebiansProgramsLeave(t *testing.T) {
	n := bootToolNode(t, "apache", "apache2")
	const listing = `find /etc/apache2 /var/lib/apache2 -printf '%p %y %m %l\n' | sort | md5sum`
	n.Run(t, `touch /etc/apache2/conf-available/own.conf; tar cf /root/saved.tar /etc/apache2 /var/lib/apache2
		a2enmod ssl proxy_http cgi; a2dismod status; a2ensite default-ssl; a2dissite 000-default; a2enconf own; a2disconf security`)
	want := n.probe(listing)
	n.Run(t, `rm -r /etc/apache2 /var/lib/apache2; tar xf /root/saved.tar -C /`)
	const sls = `
modules: {apache_module.enabled: [names: [ssl, proxy_http, cgi]]}
status: apache_module.disabled
default-ssl: apache_site.enabled
000-default: apache_site.disabled
own: apache_conf.enabled
security.conf: apache_conf.disabled`
	n.Converges(t, sls, "changed", listing, want)
	n.Converges(t, "default-ssl: apache_site.disabled", "changed", "ls /etc/apache2/sites-enabled", "")
	n.gives(t, "apache.modules().shared.count('proxy_http_module')", "1")
	for _, password := range []string{"s3cret one", "s3cret two"} {
		n.Converges(t, "me: {webutil.user_exists: [htpasswd_file: /etc/users, options: B, update: True, password: "+password+"]}", "changed",
			"htpasswd -vb /etc/users me '"+password+"' && echo right", "right")
	}
	n.Converges(t, "me: {webutil.user_absent: [htpasswd_file: /etc/users]}", "changed", "cat /etc/users", "")
	n.Run(t, "a2dismod proxy_http")
	n.Converges(t, "proxy_http: apache_module.enabled", "changed", "a2query -m proxy_http", "proxy_http (enabled by site administrator)")
}
