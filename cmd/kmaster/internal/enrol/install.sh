# Installs the minion from $url or the standard input, unless $sha256 is empty, and starts it with new settings.
if [ -n "$sha256" ]; then
  mkdir -p /usr/local/bin
  partial=$(mktemp /usr/local/bin/.kminion.XXXXXX)
  trap 'rm -f "$partial"' EXIT
  trap 'exit 1' HUP INT PIPE TERM
  if [ -n "$url" ]; then
    # The URL may hold credentials, so it stays out of the list of processes.
    printf 'url = "%s"\n' "$url" | curl --config - --fail --silent --show-error --location --globoff --retry 3 --output "$partial"
  else
    cat >"$partial"
  fi
  if [ "$(sha256sum <"$partial" | cut -c-64)" != "$sha256" ]; then
    echo "the kminion that arrived does not have the SHA-256 $sha256" >&2
    exit 1
  fi
  chmod 0755 "$partial"
  if ! "$partial" --version >/dev/null 2>&1; then
    echo "that kminion does not run on this host, which is $(uname -m)" >&2
    exit 1
  fi
  sync "$partial"
fi

replace_settings "$old_settings" "$new_settings"
if [ -n "$sha256" ]; then
  mv "$partial" /usr/local/bin/kminion
  printf %s "$unit" >"$unit_file.partial"
  mv "$unit_file.partial" "$unit_file"
  systemctl daemon-reload
fi
systemctl --quiet enable kminion.service
systemctl restart kminion.service
