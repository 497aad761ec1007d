name: kminion
description: |-
  daemon that converges a node for kmaster
  kminion dials a kmaster server and applies the Salt states that it is given.
  It can also apply a tree by itself.
contents:
  - {src: "${STAGE}", dst: /usr, type: tree, expand: true}
  - {src: packaging/kminion/kminion.yaml, dst: /etc/kminion/kminion.yaml, type: config|noreplace, file_info: {mode: 0600}}
  - {dst: /etc/kminion, type: dir}
scripts:
  # An upgrade does not restart the daemon, which may be the one that is running it.
  postinstall: packaging/reload-units.sh
  preremove: packaging/kminion/preremove.sh
  postremove: packaging/reload-units.sh
