#!/bin/sh
set -e
# For a removal, as against an upgrade, dpkg passes "remove" and rpm 0.
[ "$1" = remove ] || [ "$1" = 0 ] || exit 0
[ -d /run/systemd/system ] || exit 0
systemctl disable kminion.service
# If a job is removing the package, a stop would kill the package manager with it.
grep -q '/kminion\.service$' /proc/self/cgroup || systemctl stop kminion.service
