#!/bin/bash
# dist.sh FOLDER writes a release there: each of $FORMATS for each of $PLATFORMS, and their checksums.
# It takes VERSION and, for deb and rpm, NFPM and MAINTAINER.
set -euo pipefail
umask 022

dist=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
out=$work/out
mkdir -p "$out" "$dist"
# So that the same commit gives the same bytes.
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}

# stage PROGRAM PREFIX installs under $work/PROGRAM.
stage() {
  local docs=$work/$1$2/share/doc/$1
  rm -rf "${work:?}/$1"
  DESTDIR=$work/$1 PREFIX=$2 packaging/install.sh "$1"
  mkdir -p "$docs"
  cp CHANGELOG.md "$docs"
  packaging/licences.sh "$1" >"$docs/third-party-licences.txt"
}

# archive PROGRAM...
archive() {
  local name=kmaster-$VERSION-$GOOS-$GOARCH program
  for program; do
    stage "$program" /usr/local
    cp -RT "$work/$program/usr/local" "$work/$name"
  done
  tar -C "$work" --sort=name --owner=root:0 --group=root:0 --mtime="@$SOURCE_DATE_EPOCH" -cf - "$name" | gzip -n >"$out/$name.tar.gz"
}

# packages PROGRAM
packages() {
  local top=$work/$1/usr
  stage "$1" /usr
  rm -r "${top:?}/share/$1" # the sample settings, which a package has in /etc
  gzip -9n "$top"/share/man/man1/*
  if wanted rpm; then pack "$1" rpm; fi
  mv "$top"/share/zsh/{site-functions,vendor-completions} # where Debian's zsh looks
  if wanted deb; then pack "$1" deb; fi
}

# pack PROGRAM FORMAT
pack() {
  find "$work/$1" -exec touch -d "@$SOURCE_DATE_EPOCH" {} +
  cat packaging/nfpm.yaml "packaging/$1/nfpm.yaml" |
    STAGE=$work/$1/usr "$NFPM" package --config - --packager "$2" --target "$out" >/dev/null
}

wanted() { [[ " $FORMATS " = *" $1 "* ]]; }

[[ $VERSION =~ ^[0-9][0-9A-Za-z.+~]*$ ]] || { echo "VERSION must be like 1.2.3 or 1.2.3~rc1, and is \"$VERSION\"" >&2; exit 1; }
for format in $FORMATS; do
  [[ $format =~ ^(tar|deb|rpm)$ ]] || { echo "FORMATS has \"$format\", which is not tar, deb or rpm" >&2; exit 1; }
done

for platform in $PLATFORMS; do
  export GOOS=${platform%/*} GOARCH=${platform#*/}
  if [ "$GOOS" != linux ]; then
    if wanted tar; then archive kmaster; fi
    continue
  fi
  if wanted tar; then archive kmaster kminion; fi
  if wanted deb || wanted rpm; then
    packages kmaster
    packages kminion
  fi
done

[ -n "$(ls "$out")" ] || { echo "there is no \"$FORMATS\" for \"$PLATFORMS\"" >&2; exit 1; }
(cd "$out"; sha256sum -- * | tee "$work/SHA256SUMS")
mv "$out"/* "$work/SHA256SUMS" "$dist"
