version: "2"

run:
  build-tags: [conda, manual]
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [iotrace]

linters:
  default: standard
  enable:
    - asciicheck
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exptostd
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - lll
    - makezero
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  exclusions:
    generated: lax
    presets: [std-error-handling]
  settings:
    gocognit:
      min-complexity: 30
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
    # catalog -> symbols -> loader <-> bpf, and profile -> aggregate -> reports.
    # A lax list admits everything that it does not deny, and the longest match wins.
    depguard:
      rules:
        catalog:
          files: ["${base-path}/symbols/catalog/**", "!$test"]
          list-mode: strict
          allow: [$gostd, iotrace/symbols/catalog, iotrace/aggregate/profile]
        symbols:
          files: ["${base-path}/symbols/**", "!$test"]
          list-mode: lax
          allow: [iotrace/symbols, iotrace/aggregate/profile, iotrace/internal/linux]
          deny: [{pkg: iotrace, desc: "symbols may import only the catalog, the profile's names and linux"}]
        bpf:
          files: ["${base-path}/bpf/**", "!$test"]
          list-mode: lax
          allow: [iotrace/bpf, iotrace/aggregate/profile, iotrace/symbols/catalog]
          deny: [{pkg: iotrace, desc: "bpf may import only cilium/ebpf, and for its generator the model and the catalog"}]
        loader:
          files: ["${base-path}/loader/**", "!$test"]
          list-mode: lax
          allow: [iotrace/loader, iotrace/bpf, iotrace/symbols, iotrace/aggregate/profile, iotrace/internal/launchers,
            iotrace/internal/linux]
          deny: [{pkg: iotrace, desc: "loader may import only bpf, symbols, profile, launchers and linux"}]
        profile:
          files: ["${base-path}/aggregate/profile/**", "!$test"]
          list-mode: lax
          allow: [iotrace/aggregate/profile, iotrace/aggregate/internal]
          deny: [{pkg: iotrace, desc: profile may import only codec libraries}]
        aggregate:
          files: ["${base-path}/aggregate/**", "!$test"]
          list-mode: lax
          allow: [iotrace/aggregate]
          deny: [{pkg: iotrace, desc: aggregate may import only profile}]
        reports:
          files: ["${base-path}/reports/**", "!$test"]
          list-mode: lax
          allow: [iotrace/reports, iotrace/aggregate/profile]
          deny: [{pkg: iotrace, desc: a report is a pure function of a profile}]
