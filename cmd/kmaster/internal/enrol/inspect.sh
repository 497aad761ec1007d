# Prints what kmaster enrol needs to know of a host, and changes nothing. The node's key stays here.
say() { printf '\nkmaster-enrol %s %s\n' "$1" "$2"; }

say system "$(uname -s)"
say machine "$(uname -m)"
if [ -d /run/systemd/system ]; then
  say systemd yes
  say unit "$(systemctl show -p FragmentPath kminion.service | cut -d= -f2-)"
  say command "$(systemctl show -p ExecStart kminion.service | sed -n 's/.*argv\[\]=\([^;]*\) ;.*/\1/p')"
  say service "$(systemctl is-active kminion.service || :)"
fi
for file in $(grep -lxs kminion /proc/[0-9]*/comm || :); do
  # One in a container is another node.
  [ "$(readlink "${file%comm}ns/pid" || :)" != "$(readlink /proc/self/ns/pid)" ] || say running yes
done

folder=
if [ -e "$settings_file" ]; then
  say settings "=$(base64 <"$settings_file" | tr -d '\n')"
  folder=$(tr -d "\r\"'" <"$settings_file" | sed -n 's/ #.*//; s/ *$//; s/^data[-_]dir: *//Ip')
fi
say folder "${folder:=$default_folder}"
if grep -qs '"cert": *"-' "$folder/identity.json"; then
  for field in id ca; do
    say $field "$(sed -n "s/.*\"$field\": *\"\([^\"]*\)\".*/\1/p" "$folder/identity.json")"
  done
fi
say done yes
