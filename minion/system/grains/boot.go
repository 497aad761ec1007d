package grains

import (
	"io/fs"
	"regexp"
	"strings"

	"kmaster/internal/salt/value"
)

// kernelParameter matches one word of the kernel's command line, in which quotes protect spaces.
var kernelParameter = regexp.MustCompile(`(?:"[^"]*"|\S)+`)

func (m machine) addBoot(grains *value.Dict) {
	var parameters []value.Value
	for _, word := range kernelParameter.FindAllString(m.read("proc/cmdline"), -1) {
		parts := strings.Split(strings.ReplaceAll(word, `"`, ""), "=")
		var setting value.Value
		if len(parts) == 2 { // Salt gives none for root=UUID=x either
			setting = parts[1]
		}
		parameters = append(parameters, value.NewList(parts[0], setting))
	}
	secure := false
	for _, pattern := range []string{"sys/firmware/efi/efivars/SecureBoot-*", "sys/firmware/efi/vars/SecureBoot-*/data"} {
		if found, _ := fs.Glob(m.root, pattern); len(found) == 1 {
			secure = strings.HasSuffix(m.read(found[0]), "\x01")
		}
	}
	grains.Update(value.NewDict(
		"kernelparams", value.NewList(parameters...),
		"efi", m.has("sys/firmware/efi/efivars") || m.has("sys/firmware/efi/vars"), "efi-secure-boot", secure,
	))
}
