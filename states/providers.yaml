# Everything that differs between providers. The pillar key `provider` overrides any of it.

default:
  time_sources: [pool 2.debian.pool.ntp.org iburst]  # lines of chrony.conf
  external_cloud_provider: false  # if true, a node takes no pods until a cloud controller manager has seen it
  ignored_addresses: []  # never a node's own address
  vxlan: true  # a cloud's network drops packets between pods unless they are wrapped
  sysctl: {}

gce:
  time_sources: [server metadata.google.internal iburst]

vagrant:
  ignored_addresses: [10.0.2.15]  # every machine has it, on its NAT interface
  vxlan: false

aws:
  time_sources: [server 169.254.169.123 prefer iburst]
  sysctl:
    net.ipv4.neigh.default.gc_thresh1: 0  # addresses are reused, so stale ARP entries must always expire

azure:
  time_sources: [refclock PHC /dev/ptp_hyperv poll 3 dpoll -2 offset 0 stratum 2]

openstack: {}

hetzner:
  time_sources: [server ntp1.hetzner.de iburst, server ntp2.hetzner.com iburst, server ntp3.hetzner.net iburst]
  external_cloud_provider: true
