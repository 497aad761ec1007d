#!/bin/bash
# publish NAME VERSION [FIELD...] adds a tiny package to the apt repository in /opt/repo. It has one configuration file.
# A name that ends in -daemon also has a service, which it starts and enables as Debian's packages do.
set -euo pipefail
name=$1 version=$2 root=$(mktemp -d)
file=${name}_${version#*:}.deb
mkdir -p "$root"/{DEBIAN,etc,usr/lib/systemd/system} "${REPO:=/opt/repo}"
chmod 755 "$root"
printf '%s\n' "Package: $name" "Version: $version" 'Architecture: all' 'Maintainer: Lab <lab@example.net>' \
  'Description: a package for tests' "${@:3}" >"$root/DEBIAN/control"
echo "$version" >"$root/etc/$name.conf"
echo "/etc/$name.conf" >"$root/DEBIAN/conffiles"
script() { printf '#!/bin/sh -e\n%s\n' "$2" >"$root/DEBIAN/$1"; chmod 755 "$root/DEBIAN/$1"; }
if [[ $name = *-daemon ]]; then
  printf '[Service]\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target\n' >"$root/usr/lib/systemd/system/$name.service"
  script postinst "systemctl enable --now $name"
  script prerm "systemctl disable --now $name"
fi
[ -z "${POSTINST:-}" ] || script postinst "$POSTINST"
dpkg-deb --build "$root" "$REPO/$file" >/dev/null
cd "$REPO"
printf '%s\nFilename: ./%s\nSize: %s\nSHA256: %s\n\n' "$(dpkg-deb --field "$file")" "$file" "$(stat -c %s "$file")" \
  "$(sha256sum "$file" | cut -d' ' -f1)" >>Packages
