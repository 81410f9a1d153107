# scripts/dist.sh runs nfpm in a tree that scripts/install.sh filled.
name: locktrial
arch: ${ARCH}
platform: linux
version: ${VERSION}
section: admin
priority: optional
maintainer: The locktrial authors
license: MIT
description: |-
  tell whether a shared filesystem is safe for file locks
  Tests locking, failover and sync latency on NFS, SMB, OCFS2 and GFS2 from
  several hosts, and gives a verdict for each application.
rpm:
  buildhost: locktrial # or the rpm would name the machine that built it
overrides:
  deb:
    recommends: [openssh-client]
  rpm:
    recommends: [openssh-clients]
contents:
  - {src: bin/locktrial, dst: /usr/bin/locktrial}
  - {src: lib/locktrial/*, dst: /usr/lib/locktrial/}
  - {src: share/man/man1/locktrial.1.gz, dst: /usr/share/man/man1/locktrial.1.gz}
  - {src: share/doc/locktrial/run.schema.json, dst: /usr/share/doc/locktrial/run.schema.json}
  - {src: share/doc/locktrial/fencing.md, dst: /usr/share/doc/locktrial/fencing.md}
  - {src: share/doc/locktrial/fencing/*, dst: /usr/share/doc/locktrial/fencing/}
  - {src: share/doc/locktrial/LICENSE, dst: /usr/share/doc/locktrial/copyright, packager: deb}
  - {src: share/doc/locktrial/LICENSE, dst: /usr/share/licenses/locktrial/LICENSE, packager: rpm, type: license}
  - {src: share/bash-completion/completions/locktrial, dst: /usr/share/bash-completion/completions/locktrial}
  - {src: share/fish/vendor_completions.d/locktrial.fish, dst: /usr/share/fish/vendor_completions.d/locktrial.fish}
  - {src: share/zsh/site-functions/_locktrial, dst: /usr/share/zsh/vendor-completions/_locktrial, packager: deb}
  - {src: share/zsh/site-functions/_locktrial, dst: /usr/share/zsh/site-functions/_locktrial, packager: rpm}
