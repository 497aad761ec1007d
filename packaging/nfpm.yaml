# What both packages share. dist.sh appends the program's own nfpm.yaml.
version: ${VERSION}
version_schema: none
arch: ${GOARCH}
maintainer: ${MAINTAINER}
section: admin
umask: 0o022
rpm:
  buildhost: localhost
