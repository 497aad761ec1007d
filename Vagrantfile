# A control-plane machine and two workers that enrol with a master on this host.
# `vagrant up` has never been run. `vagrant validate --ignore-provider` passes with Vagrant 2.3, and the lab
# runs ENROL on a Debian 13 node, with a stand-in for swapoff.
#
#   make build      # on another system than Linux, put a Linux build at bin/kminion
#   bin/kmaster serve --data-dir ~/.kmaster --listen 0.0.0.0:4515 --advertise 127.0.0.1:4515 &
#   export KMASTER_CONFIG=~/.kmaster/admin.yaml
#   until [ -e "$KMASTER_CONFIG" ]; do sleep 1; done
#   export MASTER_TOKEN=$(bin/kmaster token create --role master --provider vagrant)
#   export NODE_TOKEN=$(bin/kmaster token create --role node --provider vagrant --uses 2)
#   vagrant up
#   bin/kmaster apply --set kubernetes:api_server=https://192.168.56.10:6443

ENROL = <<~'SCRIPT'
  set -eu
  # kubelet refuses a machine with swap.
  swapoff -a
  sed -i '/\sswap\s/d' /etc/fstab
  install -m 0755 /tmp/kminion /usr/local/bin/kminion
  install -m 0644 /tmp/kminion.service /etc/systemd/system/
  if [ -n "$TOKEN" ]; then
    install -D -m 0600 /dev/null /etc/kminion/kminion.yaml
    printf 'master: 192.168.56.1:4515\nid: %s\ntoken: %s\n' "$(hostname -s)" "$TOKEN" >/etc/kminion/kminion.yaml
  elif [ ! -e /etc/kminion/kminion.yaml ]; then
    echo 'Set MASTER_TOKEN and NODE_TOKEN, as the Vagrantfile says, then run: vagrant provision' >&2
    exit 1
  fi
  systemctl daemon-reload
  systemctl enable kminion
  systemctl restart kminion
SCRIPT

Vagrant.configure('2') do |config|
  config.vm.box = 'bento/debian-13'
  config.vm.synced_folder '.', '/vagrant', disabled: true
  config.vm.provider 'virtualbox' do |virtualbox|
    virtualbox.cpus = 2
    virtualbox.memory = 2048
  end

  { 'cp1' => 'MASTER_TOKEN', 'w1' => 'NODE_TOKEN', 'w2' => 'NODE_TOKEN' }.each_with_index do |(name, variable), number|
    config.vm.define name do |machine|
      token = ENV.fetch(variable, '').strip
      machine.vm.hostname = name
      machine.vm.network 'private_network', ip: "192.168.56.#{10 + number}"
      machine.vm.provision 'file', source: 'bin/kminion', destination: '/tmp/kminion'
      machine.vm.provision 'file', source: 'cmd/kmaster/internal/userdata/kminion.service', destination: '/tmp/kminion.service'
      machine.vm.provision 'shell', inline: ENROL, env: { 'TOKEN' => token }, sensitive: true
    end
  end
end
