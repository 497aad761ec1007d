package grains

import (
	"fmt"
	"path"
	"testing"

	"kmaster/internal/salt/value"
)

func TestTheFirmwareHintsAtTheProvider(t *testing.T) {
	type files = map[string]string
	for _, c := range []struct {
		files files
		want  string
	}{
		{files{dmi + "product_name": "Google Compute Engine\n"}, "gce product_name false"},
		{files{dmi + "product_serial": "GoogleCloud-8F00\n"}, "gce product_serial false"},
		{files{dmi + "sys_vendor": "Amazon EC2\n", dmi + "product_uuid": "ec2e1916-9099"}, "aws sys_vendor false"},
		{files{"sys/hypervisor/uuid": "ec2e1916-9099\n"}, "aws uuid true"},
		{files{dmi + "product_uuid": "EC2E1916-9099"}, "aws product_uuid true"},
		{files{dmi + "product_uuid": "45E12AEC-DCD1"}, "aws product_uuid true"},
		{files{dmi + "product_uuid": "ec2e1916-9099", dmi + "sys_vendor": " Hetzner\r\n"}, "hetzner sys_vendor false"},
		{files{dmi + "chassis_asset_tag": "7783-7084-3265-9085-8269-3286-77\n"}, "azure chassis_asset_tag false"},
		{files{dmi + "product_name": "OpenStack Nova\n"}, "openstack product_name false"},
		{files{dmi + "chassis_asset_tag": "OpenTelekomCloud\n"}, "openstack chassis_asset_tag false"},
		{files{dmi + "sys_vendor": "Microsoft Corporation\n", dmi + "product_name": "Virtual Machine\n"}, ""},
		{files{dmi + "sys_vendor": "innotek GmbH\n", dmi + "product_name": "VirtualBox\n"}, ""},
		{files{dmi + "product_uuid": "FFFFFFFF-FFFF"}, ""},
		{files{dmi + "product_uuid": "1ec23456-2aec"}, ""},
		{files{dmi + "product_name": "Google Compute Engine\n", "run/systemd/container": "lxc\n"}, ""},
		{files{}, ""},
	} {
		got := ""
		if hint, ok := machineWith(c.files).collect("n1", nil).Get("cloud_hint").(*value.Dict); ok {
			got = fmt.Sprintf("%s %s %v", hint.Get("provider"), path.Base(value.Str(hint.Get("evidence"))), hint.Get("weak"))
		}
		if got != c.want {
			t.Errorf("%q: got %q, want %q", c.files, got, c.want)
		}
	}
}
