#!/bin/sh
# build.sh FILE compiles the program that FILE is named after, as it is released. It takes VERSION, GOOS and GOARCH.
set -eu
CGO_ENABLED=0 exec go build -trimpath -buildvcs=false \
	-ldflags="-s -w -X kmaster/internal/ui/cli.stamp=${VERSION:?}" -o "$1" "./cmd/${1##*/}"
