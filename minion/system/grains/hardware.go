package grains

import (
	"bufio"
	"cmp"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"kmaster/internal/salt/value"
)

// firmwareGrains maps grains to the files of /sys/class/dmi/id.
var firmwareGrains = [][2]string{
	{"manufacturer", "sys_vendor"}, {"productname", "product_name"}, {"biosvendor", "bios_vendor"},
	{"biosversion", "bios_version"}, {"biosreleasedate", "bios_date"}, {"serialnumber", "product_serial"}, {"uuid", "product_uuid"},
}

// hypervisors maps words of the firmware's vendor and product to the virtual grain.
var hypervisors = [][2]string{
	{"VMware", "VMware"}, {"VirtualBox", "VirtualBox"}, {"Xen", "xen"}, {"Google", "gce"}, {"Amazon EC2", "Nitro"},
	{"Microsoft Corporation Virtual", "VirtualPC"}, {"Parallels", "Parallels"}, {"QEMU", "kvm"}, {"KVM", "kvm"}, {"OpenStack", "kvm"},
	{"BHYVE", "bhyve"},
}

func architecture() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // it fails only for a bad pointer
	return unix.ByteSliceToString(name.Machine[:])
}

func (m machine) addHardware(grains *value.Dict) {
	processor := settings(m.firstProcessor(), ":")
	memory := settings(m.read("proc/meminfo"), ":")
	grains.Update(value.NewDict(
		"num_cpus", countRanges(m.read("sys/devices/system/cpu/online")),
		"cpu_model", cmp.Or(processor["model name"], "Unknown"), // arm64 names none
		"cpu_flags", value.Strings(strings.Fields(processor["flags"]+" "+processor["Features"])),
		"mem_total", mebibytes(memory["MemTotal"]), "swap_total", mebibytes(memory["SwapTotal"]),
	))
	for _, pair := range firmwareGrains {
		if text := m.read("sys/class/dmi/id/" + pair[1]); text != "" {
			grains.Set(pair[0], text)
		}
	}
	m.addVirtual(grains, strings.Contains(processor["flags"], "hypervisor"))
}

// firstProcessor reads no further than it must: the kernel takes its time over each processor.
func (m machine) firstProcessor() string {
	file, err := m.root.Open("proc/cpuinfo")
	if err != nil {
		return ""
	}
	defer file.Close()
	var text strings.Builder
	for lines := bufio.NewScanner(file); lines.Scan() && lines.Text() != ""; {
		text.WriteString(lines.Text() + "\n")
	}
	return text.String()
}

// countRanges counts the numbers in a list such as 0-3,8.
func countRanges(list string) int {
	count := 0
	for span := range strings.SplitSeq(list, ",") {
		from, to, _ := strings.Cut(span, "-")
		first, _ := strconv.Atoi(from)
		last, _ := strconv.Atoi(to)
		count += max(last-first, 0) + 1
	}
	return count
}

func mebibytes(amount string) int {
	kibibytes, _ := strconv.Atoi(strings.TrimSuffix(amount, " kB"))
	return kibibytes / 1024
}

func (m machine) addVirtual(grains *value.Dict, underHypervisor bool) {
	manager := m.read("run/systemd/container")
	subtype := map[string]string{"docker": "Docker", "podman": "Podman", "lxc": "LXC"}[manager]
	if m.has(".dockerenv") {
		subtype = "Docker"
	}
	if subtype != "" {
		grains.Set("virtual_subtype", subtype)
	}
	if subtype != "" || manager != "" {
		grains.Set("virtual", "container")
		return
	}
	firmware := value.Str(grains.Get("manufacturer")) + " " + value.Str(grains.Get("productname"))
	for _, pair := range hypervisors {
		if strings.Contains(firmware, pair[0]) {
			grains.Set("virtual", pair[1])
			if pair[1] == "Nitro" {
				grains.Set("virtual_subtype", "Amazon EC2")
			}
			return
		}
	}
	grains.Set("virtual", "physical")
	if m.read("sys/hypervisor/type") == "xen" {
		grains.Set("virtual", "xen")
	} else if underHypervisor { // the others name themselves in the firmware, where a cloud on KVM puts its own name
		grains.Set("virtual", "kvm")
	}
}
