package account_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestFunctionsDescribeUsersAndGroups(t *testing.T) {
	n := statetest.Staged(t, "")
	n.Seed(map[string]string{
		"etc/passwd": "0644 zed:x:7:7::/z:/bin/sh\nann:x:1000:100:Ann A,12:/home/ann:/bin/bash\n",
		"etc/group":  "0644 users:x:100:\nadm:x:4:zed,ann\nother:x:5:anna\n",
	})
	n.Answers(map[string]string{
		"user.info('ann')": "{'gid': 100, 'groups': ['adm', 'users'], 'home': '/home/ann', 'name': 'ann', 'passwd': 'x', 'shell': '/bin/bash', " +
			"'uid': 1000, 'fullname': 'Ann A', 'roomnumber': '12', 'workphone': '', 'homephone': '', 'other': ''}",
		"user.info('nobody')": "{}", "user.info('7')": "{}", "user.list_users()": "['ann', 'zed']",
		"user.list_groups('nobody')": "[]", "user.primary_group('ann')": "users",
		"group.info('adm')": "{'name': 'adm', 'passwd': 'x', 'gid': 4, 'members': ['zed', 'ann']}", "group.info('x')": "{}",
		"user.list_groups('ann')":       "['adm', 'users']",
		"user.info('ann', root='/mnt')": "error: the argument root is not supported",
	})
}
