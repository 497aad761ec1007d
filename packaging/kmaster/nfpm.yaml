name: kmaster
description: |-
  configuration server for Salt state trees, and its command line
  kmaster converges a fleet of Linux nodes to a tree of Salt states. The service
  is off until it is enabled, so a workstation can use this package too.
contents:
  - {src: "${STAGE}", dst: /usr, type: tree, expand: true}
  - {src: packaging/kmaster/kmaster.yaml, dst: /etc/kmaster/kmaster.yaml, type: config|noreplace, file_info: {mode: 0640}}
  - {dst: /etc/kmaster, type: dir}
scripts:
  postinstall: packaging/kmaster/postinstall.sh
  preremove: packaging/kmaster/preremove.sh
  postremove: packaging/reload-units.sh
