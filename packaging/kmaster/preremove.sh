#!/bin/sh
set -e
# For a removal, as against an upgrade, dpkg passes "remove" and rpm 0.
[ "$1" = remove ] || [ "$1" = 0 ] || exit 0
[ ! -d /run/systemd/system ] || systemctl disable --now kmaster.service
