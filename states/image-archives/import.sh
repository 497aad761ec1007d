#!/bin/sh
# Loads $ARCHIVE for kubelet, and pins its images: kubelet would otherwise collect those that it cannot pull again.
set -eu
export CONTAINERD_NAMESPACE=k8s.io
# containerd 2 names the images in this form only with --local.
output=$(ctr images import --local "$ARCHIVE")
images=$(echo "$output" | sed -n 's/^unpacking \([^ ]*\) .*/\1/p')
for image in ${images:?ctr found no image with a name in $ARCHIVE}; do
  ctr images label "$image" io.cri-containerd.pinned=pinned >/dev/null
  echo "$image"
done
