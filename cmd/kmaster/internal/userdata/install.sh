#!/bin/sh
# Installs the minion that /etc/kminion/download describes, and starts it.
set -eu
. /etc/kminion/download
partial=/usr/local/bin/.kminion.partial
trap 'rm -f "$partial"' EXIT
# The URL may hold credentials, so it stays out of the list of processes.
printf 'url = "%s"\n' "$url" |
  curl --config - --fail --silent --show-error --location --globoff --retry 10 --retry-connrefused --output "$partial"
if ! echo "$sha256  $partial" | sha256sum --check --status; then
  echo "kminion: the download does not have the SHA-256 $sha256" >&2
  exit 1
fi
chmod 0755 "$partial"
mv "$partial" /usr/local/bin/kminion
systemctl daemon-reload
systemctl enable kminion
systemctl restart --no-block kminion
