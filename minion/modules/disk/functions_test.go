package disk_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestFunctionsReadDf(t *testing.T) {
	n := statetest.New(t, "")
	n.Program("df", `printf '%s\n' 'Filesystem 1024-blocks Used Available Capacity Mounted on' '/dev/a 100 40 60 40% /' '//nas/my share 9 0 9 - /mnt/my 2'
		echo 'df: /run/user/1/doc: Permission denied' >&2; exit 1`)
	n.Answers(map[string]string{
		"disk.usage()['/']":              "{'filesystem': '/dev/a', '1K-blocks': '100', 'used': '40', 'available': '60', 'capacity': '40%'}",
		"disk.inodeusage()['/mnt/my 2']": "{'filesystem': '//nas/my share', 'inodes': '9', 'used': '0', 'free': '9', 'use': '-'}",
		"disk.percent()":                 "{'/': '40%', '/mnt/my 2': '-'}",
		"disk.percent('/')":              "40%",
		"disk.percent('/etc')":           `error: no file system at "/etc"`,
		"disk.usage('ahl')":              "error: a flag of df other than",
	})
	n.Program("df", "echo 'cannot read table' >&2; exit 1")
	n.Answers(map[string]string{"disk.usage()": "error: cannot read table"})
}
