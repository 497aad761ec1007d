#!/bin/bash
# check-kubelet SERVER NODE fails unless the running kubelet reports to the API server, and its node is Ready.
set -eu
server=${1%/} node=$2
cd /etc/kubernetes/pki

fail() {
  echo "$1; see journalctl -u kubelet" >&2
  exit 1
}

get() { curl -fsS --noproxy '*' --cacert ca.crt --cert kubelet.crt --key kubelet.key "$server/$1/$node?pretty=false"; }

# A node stays Ready for most of a minute after its kubelet is lost, so only the lease tells. Its time is this node's.
age=$(/usr/local/sbin/check-unit kubelet 0)
lease=$(get apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases) || fail "kubelet's lease cannot be read"
renewed=$(grep -oP '"renewTime":"\K[^"]+' <<<"$lease")
duration=$(grep -oP '"leaseDurationSeconds":\K\d+' <<<"$lease")
silence=$(($(date +%s%3N) - $(date -d "$renewed" +%s%3N)))
((silence < age && silence < duration * 1000)) || fail "kubelet runs, but has not reported to the API server since $renewed"

ready=$(get api/v1/nodes | grep -oP '\{"type":"Ready",("(\\.|[^"\\])*"|[:,])*') || fail "the node has no Ready condition"
message=${ready#*'"message":'}
[[ $ready = *'"status":"True"'* ]] && exit
# Another pod network than the cni bundle's comes when it will.
[[ $message = '"container runtime network not ready'* && ! -e /etc/cni/net.d/50-kmaster.conflist ]] || fail "the node is not Ready: $message"
