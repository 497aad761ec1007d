package grains

import (
	"io/fs"
	"strings"

	"kmaster/internal/salt/value"
)

// addDisks lists the disks that spin, and those that do not. Loop, RAID and mapped devices are neither.
func (m machine) addDisks(grains *value.Dict) {
	byRotation := map[string][]string{}
	devices, _ := fs.ReadDir(m.root, "sys/block") // a container may have none
	for _, device := range devices {
		at := "sys/block/" + device.Name()
		if target, _ := fs.ReadLink(m.root, at); !strings.HasPrefix(target, "../devices/virtual/") {
			spins := m.read(at + "/queue/rotational")
			byRotation[spins] = append(byRotation[spins], device.Name())
		}
	}
	grains.Update(value.NewDict("disks", value.Strings(byRotation["1"]), "ssds", value.Strings(byRotation["0"])))
}
