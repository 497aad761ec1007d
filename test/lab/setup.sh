#!/bin/bash
# Fetches and builds what lab nodes are made of, under $KMASTER_LAB. Nothing else in the lab needs the network.
set -euo pipefail
umask 022

lab=${KMASTER_LAB:-/var/tmp/kmaster-lab}
suite=trixie
kubernetes=1.34
previous_kubernetes=1.33
packages=(
  docker.io docker-cli containerd runc containernetworking-plugins etcd-server etcd-client
  iptables nftables conntrack supervisor logrotate chrony busybox-static haproxy unattended-upgrades
  dnf rpm createrepo-c nginx openssh-server cron sudo git kmod tzdata locales gnupg xz-utils rsync cloud-init
  postgresql mariadb-server rabbitmq-server apache2 python3-pip python3-venv virtualenv npm ruby acl patch e2fsprogs xfsprogs openssl
)

# part NAME INPUT... points $lab/NAME at a folder filled by build_NAME. The folder is named after its recipe and
# inputs and appears by rename, so a finished one is never touched and running nodes keep the one they booted from.
part() {
  local name=$1 folder start=$SECONDS
  folder=$name-$({ declare -f "build_$name"; echo "$@"; } | sha256sum | cut -c1-12)
  if [ ! -d "$lab/$folder" ]; then
    rm -rf --one-file-system "$lab/partial"
    mkdir -p "$lab/partial/"{out,tmp}
    (cd "$lab/partial/tmp"; "build_$name" "$lab/partial/out")
    mv "$lab/partial/out" "$lab/$folder"
    rm -rf --one-file-system "$lab/partial"
    echo "lab: built $name in $((SECONDS - start)) s"
  fi
  ln -sfn "$folder" "$lab/link"
  mv -T "$lab/link" "$lab/$name"
}

install_tools() {
  local tool
  for tool in mmdebstrap ip dpkg-scanpackages; do
    command -v "$tool" >/dev/null && continue
    apt-get -qq -o DPkg::Lock::Timeout=300 update
    DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends \
      mmdebstrap iproute2 dpkg-dev >/dev/null
    return
  done
}

# debian_source prints a sources.list line for the mirror that this machine uses.
debian_source() {
  local mirror
  apt-get -qq -o DPkg::Lock::Timeout=300 update >&2
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Created-By: Packages' 'Label: Debian' | sed -n 1p)
  echo "deb ${mirror:?this machine has no Debian mirror among its apt sources} $suite main"
}

build_base() {
  local source
  source=$(debian_source)
  # In a mount namespace, so that an interrupted run leaves nothing mounted.
  unshare --mount mmdebstrap --quiet --mode=root --variant=minbase \
    --include=systemd,systemd-sysv,dbus,iproute2,procps,curl,ca-certificates \
    --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    "$suite" "$1" "$source"
}

# This machine's apt, given a node's dpkg status, downloads exactly what a node lacks.
build_repo() {
  local file
  mkdir -p lists/partial cache "$1/partial"
  debian_source >sources.list
  cat >apt.conf <<CONF
Dir "$lab/base/";
Dir::Etc::sourcelist "$PWD/sources.list";
Dir::State::status "$lab/base/var/lib/dpkg/status";
Dir::State::lists "$PWD/lists";
Dir::Cache "$PWD/cache";
Dir::Cache::archives "$1";
Debug::NoLocking "true";
APT::Sandbox::User "root";
Acquire::Languages "none";
Acquire::Retries "3";
CONF
  APT_CONFIG=$PWD/apt.conf apt-get -qq update --error-on=any
  APT_CONFIG=$PWD/apt.conf apt-get -qq install -y --download-only --no-install-recommends "${packages[@]}"
  cd "$1"
  rmdir partial
  for file in *%3a*; do mv "$file" "${file/_*%3a/_}"; done # a file: URL cannot hold apt's escaped epoch
  dpkg-scanpackages --multiversion . >Packages
}

build_kube() {
  micromamba create -y -q -r "$PWD/mamba" -p "$PWD/env" -c conda-forge kubernetes-{server,node,client}="$kubernetes" coredns
  cp env/bin/kube{let,ctl,-proxy,-apiserver,-controller-manager,-scheduler} env/bin/coredns "$1"
}

# What the lifecycle test upgrades from.
build_kube-previous() {
  kubernetes=$previous_kubernetes build_kube "$1"
}

# Two busybox images that both `docker load` and `ctr images import` accept, made without a daemon or a registry.
build_images() {
  local applet name digest
  local -A commands=(
    [pause]='["sleep","2147483647"]'
    [web]='["sh","-c","hostname >/www/index.html; exec httpd -f -p 8080 -h /www"]'
  )
  dpkg-deb -x "$lab"/repo/busybox-static_*.deb deb
  mkdir -p root/{bin,www,tmp}
  cp deb/usr/bin/busybox root/bin/
  for applet in sh httpd wget hostname sleep cat echo ip id; do ln -s busybox "root/bin/$applet"; done
  tar -C root -cf layer.tar .
  digest=$(sha256sum layer.tar | cut -d' ' -f1)
  for name in "${!commands[@]}"; do
    printf '{"architecture":"%s","os":"linux","config":{"Env":["PATH=/bin"],"Cmd":%s},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
      "$(dpkg --print-architecture)" "${commands[$name]}" "$digest" >config.json
    printf '[{"Config":"config.json","RepoTags":["localhost/%s:1"],"Layers":["layer.tar"]}]' "$name" >manifest.json
    tar -cf "$1/$name.tar" manifest.json config.json layer.tar
  done
}

[ "$(id -u)" = 0 ] || { echo "lab: setup needs root" >&2; exit 1; }
mkdir -p "$lab"
lab=$(realpath "$lab")
exec 9>"$lab/setup.lock"
flock 9
install_tools
part base "$suite"
part repo "$(readlink "$lab/base")" "${packages[@]}"
part kube "$kubernetes"
part kube-previous "$previous_kubernetes" "$(declare -f build_kube)"
part images "$(readlink "$lab/repo")"
