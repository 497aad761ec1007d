# replace_settings OLD NEW fails if another run has come between. Each is = and the file in Base64, or empty for no file.
replace_settings() {
  mkdir -p "${settings_file%/*}"
  exec 9<"${settings_file%/*}"
  flock 9
  found=
  [ ! -e "$settings_file" ] || found="=$(base64 <"$settings_file" | tr -d '\n')"
  if [ "$found" != "$1" ]; then
    echo "$settings_file has changed during this run; is the host listed under two names?" >&2
    exit 1
  elif [ -z "$2" ]; then
    rm -f "$settings_file"
  else
    rm -f "$settings_file.partial"
    (umask 077 && echo "${2#=}" | base64 -d >"$settings_file.partial")
    sync "$settings_file.partial"
    mv "$settings_file.partial" "$settings_file"
  fi
}
