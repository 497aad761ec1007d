# Gives kubelet the image $1, made of the programs $2 and so on and their libraries. The first is its entry point.
root=$(mktemp -d)
mkdir -p "$root/usr/local/bin"
cp "${@:2}" "$root/usr/local/bin"
{ ldd "${@:2}" 2>/dev/null || true; } | awk '/\(0x/ && $(NF-1) ~ /^\// {print $(NF-1)}' | xargs -r cp -L --parents -t "$root"
chmod 755 "$root"
tar -C "$root" -c . | docker import -c "ENTRYPOINT [\"${2##*/}\"]" -c 'ENV PATH=/usr/local/bin' - "$1"
docker save "$1" | ctr -n k8s.io images import -
rm -r "$root"
