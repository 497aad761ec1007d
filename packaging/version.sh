#!/bin/sh
# Prints RELEASE+COMMITS.gHASH, which dpkg and rpm both accept and put in the order of the history.
# RELEASE comes from the latest tag such as v1.2.3 or v1.2.3-rc1.
set -eu
cd "$(dirname "$0")/.."

# `git archive` fills these in; see .gitattributes.
tag='$Format:%(describe:tags=true,abbrev=0,match=v[0-9]*)$'
hash='$Format:%h$'
commits=0

if [ -e .git ] && command -v git >/dev/null && head=$(git rev-parse --short HEAD); then
	tag=$(git describe --tags --abbrev=0 --match 'v[0-9]*' 2>/dev/null || true)
	hash=$head
	commits=$(git rev-list --count HEAD)
	[ -z "$(git --no-optional-locks status --porcelain --untracked-files=no)" ] || hash=$hash.dirty
fi

case $tag in
v*) release=$(echo "${tag#v}" | tr - '~') ;; # a tilde sorts before the release itself
*) release=0.1.0 ;;
esac
case $hash in
[0-9a-f]*) echo "$release+$commits.g$hash" ;;
*) echo "$release" ;;
esac
