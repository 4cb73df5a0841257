# build.sh fills the folder "stage" and runs nfpm beside it.
name: iotrace
version: ${VERSION}
arch: ${ARCH}
section: science
priority: optional
maintainer: The iotrace authors
license: Apache-2.0 AND (GPL-2.0-only OR BSD-2-Clause)
description: |-
  I/O tracer for MPI, HDF5 and netCDF programs
  iotrace tells where an unmodified program's I/O time goes, and why.
  With its node service running, users need no privilege.
contents:
  - {src: stage/bin/*, dst: /usr/bin/}
  - {src: stage/lib/systemd/system/*, dst: /usr/lib/systemd/system/}
  - {src: stage/share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: stage/share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/}
  - {src: stage/share/fish/vendor_completions.d/*, dst: /usr/share/fish/vendor_completions.d/}
  - {src: stage/share/zsh/site-functions/*, dst: /usr/share/zsh/vendor-completions/, packager: deb}
  - {src: stage/share/zsh/site-functions/*, dst: /usr/share/zsh/site-functions/, packager: rpm}
  - {src: stage/share/doc/iotrace, dst: /usr/share/doc/iotrace, type: tree}
  - {src: stage/share/iotrace, dst: /usr/share/iotrace, type: tree}
scripts:
  postinstall: after-install.sh
  preremove: before-removal.sh
