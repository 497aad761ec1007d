#!/bin/bash
# publish-rpm NAME VERSION [LINE...] adds an empty package to the dnf repository in /opt/rpms.
set -euo pipefail
spec=$(mktemp)
printf '%s\n' "Name: $1" "Version: $2" 'Release: 1' 'Summary: a package for tests' 'License: MIT' 'BuildArch: noarch' "${@:3}" \
  '%description' '%files' >"$spec"
rpmbuild --quiet -bb --define "_rpmdir ${REPO:=/opt/rpms}" "$spec"
createrepo_c --quiet "$REPO"
