# Prints the minion's last words, stops it and puts back its settings, for a host whose token has been revoked.
replace_settings "$new_settings" "$old_settings"
printf '\nkmaster-enrol log %s\n' "$(journalctl --quiet --output cat --lines 1 _SYSTEMD_UNIT=kminion.service || :)"
systemctl --quiet disable --now kminion.service
