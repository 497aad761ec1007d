#!/bin/bash
# Fails if etcd, started with the members in /etc/kubernetes/etcd-members, could become a second cluster.
# SELF is this member's peer URL, DATA its data folder, and STATE its initial-cluster-state.
set -u
cd /etc/kubernetes/pki || exit
mapfile -t peers < <(cut -d= -f2 ../etcd-members | LC_ALL=C sort)

refuse() {
  echo "$1. Nothing about etcd was changed; see \"Changing the control plane\" in kmaster's docs/bundles.md." >&2
  exit 1
}

# ask PEER returns curl's status if there is no answer, and refuses an answer that has other members.
ask() {
  local answer members
  answer=$(curl -fs --http1.1 --noproxy '*' --max-time 5 --cacert etcd-ca.crt --cert etcd.crt --key etcd.key "$1/members") || return
  members=$(grep -oP '"peerURLs":\["\K[^"]+' <<<"$answer" | LC_ALL=C sort | xargs)
  [ "$members" = "${peers[*]}" ] || refuse "The etcd at $1 has the members $members, but the inventory has ${peers[*]}"
}

if [ -d "$DATA/member" ]; then
  ask "$SELF" || refuse "The members have changed, and this node's etcd must be running to confirm them"
  exit
fi

[[ $STATE = existing || $((${#peers[@]} % 2)) = 1 ]] || refuse "A new etcd needs an odd number of members, not ${peers[*]}"

# A machine that is off, or whose etcd is stopped, may hold a cluster. So the first member must answer before the
# others start, and each of the rest must either answer or turn the connection down at once (status 7).
for peer in "${peers[@]}"; do
  [ "$peer" = "$SELF" ] && continue
  until began=$SECONDS; ask "$peer" || [[ $? = 7 && $peer != "${peers[0]}" && $((SECONDS - began)) -lt 2 ]]; do
    ((SECONDS < 240)) || refuse "The etcd at $peer does not answer; apply to all control-plane nodes at once"
    sleep 0.5
  done
done
