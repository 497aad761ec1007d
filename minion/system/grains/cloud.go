package grains

import (
	"regexp"

	"kmaster/internal/salt/value"
)

const dmi = "sys/class/dmi/id/"

// cloudSigns is tried in order. Vagrant has no sign: its firmware names only the hypervisor.
var cloudSigns = []struct {
	provider, file, pattern string
	weak                    bool // about one random UUID in 2,000 matches
}{
	{"gce", dmi + "product_name", `^Google Compute Engine$`, false},
	{"gce", dmi + "product_serial", `^GoogleCloud-`, false},
	{"aws", dmi + "sys_vendor", `^Amazon EC2`, false},
	{"aws", dmi + "board_vendor", `^Amazon EC2`, false},
	{"aws", dmi + "bios_vendor", `^Amazon EC2`, false},
	{"azure", dmi + "chassis_asset_tag", `^7783-7084-3265-9085-8269-3286-77$`, false},
	{"hetzner", dmi + "sys_vendor", `^Hetzner$`, false},
	{"openstack", dmi + "product_name", `^OpenStack (Nova|Compute)$`, false},
	{"openstack", dmi + "chassis_asset_tag", `^(OpenStack (Nova|Compute)|OpenTelekomCloud|SAP CCloud VM|HUAWEICLOUD|Samsung Cloud Platform)$`, false},
	{"aws", "sys/hypervisor/uuid", `^(?i)ec2`, true},
	{"aws", dmi + "product_uuid", `^(?i)(ec2|[0-9a-f]{4}2[0-9a-f]ec-)`, true}, // in either byte order
}

// addCloudHint guesses the provider from the firmware. In a container, that would describe the host.
func (m machine) addCloudHint(grains *value.Dict) {
	if grains.Get("virtual") == "container" {
		return
	}
	for _, sign := range cloudSigns {
		if text := m.read(sign.file); text != "" && regexp.MustCompile(sign.pattern).MatchString(text) {
			grains.Set("cloud_hint", value.NewDict("provider", sign.provider, "evidence", "/"+sign.file, "weak", sign.weak))
			return
		}
	}
}
