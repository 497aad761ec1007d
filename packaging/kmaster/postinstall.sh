#!/bin/sh
set -e
# Without systemd, the package is only a command line.
if command -v systemd-sysusers >/dev/null; then
	systemd-sysusers kmaster.conf
	# It may hold a token, so only root and the service read it. The group did not exist when it was unpacked.
	[ ! -e /etc/kmaster/kmaster.yaml ] || chgrp kmaster /etc/kmaster/kmaster.yaml
fi
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
	systemctl try-restart kmaster.service || echo "kmaster did not start again; see: journalctl -u kmaster" >&2
fi
