#!/bin/bash
# licences.sh PROGRAM prints the licences and notices of Go and of every module that the program links.
set -euo pipefail

# print_texts TITLE FOLDER
print_texts() {
  local files file
  files=$(cd "$2" && find . -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -name PATENTS \) \
    ! -name '*.go' ! -path '*/testdata/*' ! -path './.*' "${@:3}" | LC_ALL=C sort)
  [ -n "$files" ] || { echo "$1 has no licence file in $2" >&2; exit 1; }
  while read -r file; do
    printf '\n======== %s: %s\n\n' "$1" "${file#./}"
    cat "$2/$file"
  done <<<"$files"
}

echo "$1 contains the following software. The source of a module is at its path, at the version given."
print_texts "Go $(go env GOVERSION)" "$(go env GOROOT)/" ! -path './*/*'
CGO_ENABLED=0 go list -buildvcs=false -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}' "./cmd/$1" |
  LC_ALL=C sort -u | while read -r path version folder; do print_texts "$path $version" "$folder"; done
