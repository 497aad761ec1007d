#!/bin/sh
# install.sh PROGRAM... builds programs into $DESTDIR$PREFIX, with their man pages, completions, units and
# sample settings. It takes VERSION, GOOS and GOARCH.
set -eu
umask 022

case ${PREFIX?} in
*[\"\'\\%\$\&\|]*) echo "PREFIX goes into unit files, so it cannot hold any of \" ' \\ % \$ & |" >&2 && exit 1 ;;
/*) ;;
*) echo "PREFIX must be an absolute path, such as /usr/local or \$HOME/.local, and is \"$PREFIX\"" >&2 && exit 1 ;;
esac
prefix=${PREFIX%/}
top=${DESTDIR:-}$prefix

# put FILE writes standard input to a file under the prefix.
put() {
	mkdir -p "$(dirname "$top/$1")"
	cat >"$top/$1"
}

put_unit() {
	case $prefix in *' '*) quote='"' ;; *) quote= ;; esac
	sed "s|^ExecStart=/usr/local\(/bin/[a-z]*\)|ExecStart=$quote$prefix\1$quote|" "$1" | put "lib/systemd/system/${1##*/}"
}

for program; do
	mkdir -p "$top/bin"
	packaging/build.sh "$top/bin/$program"
	# The generator runs here, whatever the program is built for.
	GOOS='' GOARCH='' CGO_ENABLED=0 go run -trimpath -buildvcs=false ./packaging/manuals "$program" "$VERSION" "$top/share"
	[ "$(go env GOOS)" = linux ] || continue
	put "share/$program/$program.yaml" <"packaging/$program/$program.yaml"
	case $program in
	kmaster)
		put_unit packaging/kmaster/kmaster.service
		put lib/sysusers.d/kmaster.conf <packaging/kmaster/sysusers.conf
		;;
	kminion) put_unit cmd/kmaster/internal/userdata/kminion.service ;;
	esac
done
