package file_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestFunctionsLookAtFiles(t *testing.T) {
	n := statetest.Staged(t, "")
	n.Seed(map[string]string{"etc/abc": "0644 abc", "etc/systemd/system/on.service": "0644 "})
	n.Answers(map[string]string{
		"file.get_hash('/etc/abc', 'md5')":                                "900150983cd24fb0d6963f7d28e17f72",
		"file.check_hash('/etc/abc', '900150983CD24FB0D6963F7D28E17F72')": "True", "file.check_hash('/etc/abc', 'sha1=00')": "False",
		"file.path_exists_glob('/e*/systemd/*/o?.service')": "True", "file.path_exists_glob('/etc/*/none')": "False",
		"file.contains('/etc/abc', ' b ')": "True",
	})
}

func TestArgumentsOfFileFunctions(t *testing.T) {
	n := statetest.New(t, "")
	n.Job.Root = n.Dir
	n.Seed(map[string]string{"etc/passwd": "0644 ann:x:1000:100::/home/ann:/bin/sh\n", "home/ann/f": "0640 a\n# Bc\n", "home/link": "-> ann/f"})
	n.Answers(map[string]string{
		"file.file_exists('~ann/f')":                     "True",
		"file.search('/home/link', '^# bc', 10)":         "True",
		"file.search('/home/link', '^# bc', ['I'])":      "False",
		"file.contains_regex('/home/link', '^Bc', '# ')": "True",
		`file.contains_regex('/home/link', 'a\\n#')`:     "False",
		"file.readlink('/home/link', True)":              "/home/ann/f",
		"file.get_mode('/home/link')":                    "0640",
		"file.get_mode('/home/link', False)":             "0777",
		"file.file_exists(name='/home/link')":            "error: unexpected keyword argument 'name'",
	})
}
