# The grains that every offline profile starts from. Addresses are from the ranges kept for documentation.
domain: example.net
fqdns: []
fqdn_ip4: [192.0.2.10]
fqdn_ip6: []
ipv4: [127.0.0.1, 192.0.2.10]
ipv6: ['::1']
ip_interfaces: {lo: [127.0.0.1, '::1'], eth0: [192.0.2.10]}
ip4_interfaces: {lo: [127.0.0.1], eth0: [192.0.2.10]}
ip6_interfaces: {lo: ['::1'], eth0: []}
hwaddr_interfaces: {lo: '00:00:00:00:00:00', eth0: '00:00:5e:00:53:01'}
dns: {nameservers: [192.0.2.1], ip4_nameservers: [192.0.2.1], ip6_nameservers: [], sortlist: [], domain: '', search: [], options: []}
os: Debian
os_family: Debian
osfullname: Debian GNU/Linux
osrelease: '13'
osrelease_info: [13]
osmajorrelease: 13
oscodename: trixie
osfinger: Debian-13
osarch: amd64
lsb_distrib_id: Debian GNU/Linux
lsb_distrib_release: '13'
lsb_distrib_codename: trixie
kernel: Linux
kernelrelease: 6.12.0-amd64
kernelversion: '#1 SMP PREEMPT_DYNAMIC Debian'
cpuarch: x86_64
cpu_model: Virtual CPU
cpu_flags: []
num_cpus: 4
mem_total: 8192
swap_total: 0
virtual: kvm
disks: []
ssds: [vda]
efi: false
efi-secure-boot: false
kernelparams: [[root, /dev/vda1], [ro, null]]
ip_gw: true
ip4_gw: 192.0.2.1
ip6_gw: false
init: systemd
systemd: {version: '257', features: ''}
ps: ps -efHww
shell: /bin/sh
path: /usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
systempath: [/usr/local/sbin, /usr/local/bin, /usr/sbin, /usr/bin, /sbin, /bin]
username: root
groupname: root
uid: 0
gid: 0
locale_info: {defaultlanguage: en_US, defaultencoding: UTF-8, detectedencoding: utf-8, timezone: UTC}
machine_id: 0123456789abcdef0123456789abcdef
server_id: 1
master: salt
transactional: false
saltversion: '3007.8'
saltversioninfo: [3007, 8]
pythonversion: [3, 10, 0, final, 0]
pythonexecutable: /usr/bin/python3
