# deploy/package/build runs nfpm in a directory where "tree" is the tarball's content.
name: zkfc
arch: ${ARCH}
version: ${PACKAGE_VERSION}
version_schema: none
release: 1
section: admin
maintainer: The zkfc authors
license: Apache-2.0
description: |-
  Failover controller and admin tool for HDFS NameNodes
  Replaces Hadoop's "hdfs zkfc" and "hdfs haadmin" with static programs
  that read the same configuration.
umask: 0o022
contents:
  - {src: tree/bin/*, dst: /usr/bin/}
  - {src: tree/share/zkfc, dst: /usr/share/zkfc, type: tree}
  - {src: tree/share/doc/zkfc, dst: /usr/share/doc/zkfc, type: tree}
  - {src: tree/share/doc/zkfc/LICENSE, dst: /usr/share/doc/zkfc/copyright, packager: deb}
  - {src: tree/share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: tree/share/man/man8/*, dst: /usr/share/man/man8/}
  - {src: tree/share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/}
  - {src: tree/share/fish/vendor_completions.d/*, dst: /usr/share/fish/vendor_completions.d/}
  - {src: tree/share/zsh/site-functions/*, dst: /usr/share/zsh/vendor-completions/, packager: deb}
  - {src: tree/share/zsh/site-functions/*, dst: /usr/share/zsh/site-functions/, packager: rpm}
  - {src: tree/lib/systemd/system/zkfc.service, dst: /usr/lib/systemd/system/zkfc.service}
  - {src: tree/etc/default/zkfc, dst: /etc/default/zkfc, type: config|noreplace}
scripts:
  postinstall: scripts/reload.sh
  preremove: scripts/preremove.sh
  postremove: scripts/reload.sh
