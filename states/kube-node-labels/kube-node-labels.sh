#!/bin/bash
# Watches the Nodes, and gives each the role labels and the podCIDR that /etc/kubernetes/nodes has for it.
set -u
export KUBECONFIG=/etc/kubernetes/admin.kubeconfig

# SIGHUP starts it afresh.
watch=
trap 'kill $watch 2>/dev/null; exec "$0"' HUP

declare -A roles ranges
while read -r id role range; do
  roles[$id]=$role ranges[$id]=$range
done < <(grep -v '^#' /etc/kubernetes/nodes)

patch() { kubectl patch node --field-manager kmaster-node-labels --request-timeout 30s --type merge --patch "$2" -- "$1"; }

# update NAME POD_CIDR LABELS changes what differs.
update() {
  local role label labels=
  [ -n "${roles[$1]:-}" ] || return 0
  for role in control-plane worker; do
    label="\"node-role.kubernetes.io/$role\":"
    if [[ ${roles[$1]} = *$role* ]]; then
      [[ $3 = *"$label"* ]] || labels+=",$label\"\""
    elif [[ $3 = *"$label"* ]]; then
      labels+=",${label}null"
    fi
  done
  [ -z "$labels" ] || patch "$1" "{\"metadata\":{\"labels\":{${labels#,}}}}" || return
  # A podCIDR cannot be changed once it is set.
  [[ -n $2 || -z ${ranges[$1]} ]] || patch "$1" "{\"spec\":{\"podCIDR\":\"${ranges[$1]}\"}}"
}

# A watch ends whenever the API server restarts. Each new one lists all Nodes first, which also repeats a patch that failed.
while :; do
  exec 3< <(exec kubectl get nodes --watch -o 'jsonpath={.metadata.name}|{.spec.podCIDR}|{.metadata.labels}{"\n"}')
  watch=$!
  while IFS='|' read -ru 3 name cidr present; do
    update "$name" "$cidr" "$present" || break
  done
  kill "$watch" 2>/dev/null
  wait "$watch"
  sleep 3
done
