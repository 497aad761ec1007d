//go:build lab

package modules_test

import "testing"

func TestACLLeavesWhatSetfaclLeaves(t *testing.T) {
	n := bootToolNode(t, "acl", "acl")
	n.Run(t, `for d in /srv/ours /srv/theirs; do mkdir -p $d/sub; touch $d/file; install /dev/null $d/sub/program; mkfifo $d/pipe; ln -s /etc/hostname $d/link; chmod 2750 $d; done`)
	listing := func(folder string) string { return "cd /srv/" + folder + "; getfacl . file pipe link sub sub/program" }
	for _, c := range [][2]string{
		{"acl.present: [acl_type: user, acl_name: app, perms: rwX, recurse: True", "-Rm u:app:rwX ."},
		{"acl.list_present: [acl_type: 'default:group', acl_names: [app, adm], perms: rx, recurse: True", "-Rm d:g:app:rx,d:g:adm:rx ."},
		{"acl.present: [acl_type: mask, perms: r", "-m m::r ."},
		{"acl.present: [acl_type: user, acl_name: app, perms: rwx", "-m u:app:rwx ."},
		{"acl.list_absent: [acl_type: 'd:group', acl_names: [adm]", "-x d:g:adm ."},
		{"acl.absent: [acl_type: user, acl_name: app, recurse: True", "-Rx u:app ."},
		{"acl.present: [acl_type: group, acl_name: adm, perms: w, force: True", "-bm g:adm:w ."},
	} {
		n.Run(t, "cd /srv/theirs; setfacl "+c[1])
		n.Converges(t, "/srv/ours: {"+c[0]+"]}", "changed", listing("ours"), n.probe(listing("theirs")))
	}
}
