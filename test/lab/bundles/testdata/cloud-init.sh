# Installs cloud-init, which at the next boot reads /var/lib/cloud/seed/nocloud. Its settings come first,
# so that it never looks for a metadata service, and leaves the network and the disks alone.
mkdir -p /etc/cloud/cloud.cfg.d /var/lib/cloud/seed/nocloud
cat >/etc/cloud/cloud.cfg.d/99-lab.cfg <<'SETTINGS'
datasource_list: [NoCloud]
datasource: {NoCloud: {fs_label: null}}
network: {config: disabled}
growpart: {mode: 'off'}
resize_rootfs: false
locale: false
ssh_genkeytypes: []
SETTINGS
printf 'instance-id: lab\nlocal-hostname: %s\n' "$1" >/var/lib/cloud/seed/nocloud/meta-data
apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends cloud-init >/dev/null
