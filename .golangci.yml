version: "2"
run:
  build-tags: [lab]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, gocritic, misspell, nolintlint, revive, thelper, unconvert, unparam, usetesting]
  settings:
    depguard:
      rules:
        # The run file depends on nothing.
        results:
          list-mode: lax
          files: ["**/results/*.go", "!$test"]
          deny: [{pkg: locktrial, desc: see the table of imports in docs/architecture.md}]
        # So does text.
        ui:
          list-mode: lax
          files: ["**/internal/ui/**", "!$test"]
          allow: [locktrial/internal/ui]
          deny: [{pkg: locktrial, desc: see the table of imports in docs/architecture.md}]
        # What both sides may use.
        base:
          list-mode: lax
          files: ["**/internal/base/**", "!$test"]
          allow: [locktrial/results, locktrial/internal/ui, locktrial/internal/base]
          deny: [{pkg: locktrial, desc: see the table of imports in docs/architecture.md}]
        # The messages know neither side.
        protocol:
          list-mode: lax
          files: ["**/internal/protocol/**", "!$test"]
          allow: [locktrial/results, locktrial/internal/ui, locktrial/internal/base, locktrial/internal/protocol]
          deny: [{pkg: locktrial, desc: see the table of imports in docs/architecture.md}]
        # The host's side meets the coordinator's only in the protocol. No rule below allows host or bpf.
        host:
          list-mode: lax
          files: ["**/internal/host/**", "**/bpf/*.go", "!$test"]
          allow: [locktrial/results, locktrial/internal/ui, locktrial/internal/base, locktrial/internal/protocol, locktrial/internal/host, locktrial/bpf]
          deny: [{pkg: locktrial, desc: see the table of imports in docs/architecture.md}]
        # Probes and faults reach hosts through interfaces, so that tests can stand in for them.
        scene:
          list-mode: lax
          files: ["**/internal/scene/**", "**/internal/fault/**", "**/internal/race/**", "**/internal/generated/**", "**/probes/*.go", "!$test"]
          allow: [locktrial/results, locktrial/internal/ui, locktrial/internal/base, locktrial/internal/protocol, locktrial/internal/scene, locktrial/internal/fault, locktrial/internal/race, locktrial/internal/generated]
          deny: [{pkg: locktrial, desc: see the table of imports in docs/architecture.md}]
        # Connections know nothing of what is tested.
        remote:
          list-mode: lax
          files: ["**/internal/remote/**", "!$test"]
          allow: [locktrial/results, locktrial/internal/ui, locktrial/internal/base, locktrial/internal/protocol, locktrial/internal/scene, locktrial/internal/remote]
          deny: [{pkg: locktrial, desc: see the table of imports in docs/architecture.md}]
        # These gather evidence, and do not judge applications.
        coordinator:
          list-mode: lax
          files: ["**/internal/runner/**", "**/internal/inspect/**", "**/internal/watch/**", "**/internal/kube/**", "!$test"]
          allow: [locktrial/results, locktrial/internal/ui, locktrial/internal/base, locktrial/internal/protocol, locktrial/internal/scene, locktrial/internal/fault, locktrial/internal/race, locktrial/internal/generated, locktrial/internal/remote, locktrial/internal/runner, locktrial/probes]
          deny: [{pkg: locktrial, desc: see the table of imports in docs/architecture.md}]
        # A qualification alone both gathers evidence and judges it.
        qualify:
          list-mode: lax
          files: ["**/internal/qualify/**", "!$test"]
          allow: [locktrial/results, locktrial/internal/ui, locktrial/internal/base, locktrial/internal/fault, locktrial/internal/runner, locktrial/internal/report, locktrial/probes, locktrial/matrix]
          deny: [{pkg: locktrial, desc: see the table of imports in docs/architecture.md}]
        # These read saved runs, and reach no host.
        verdicts:
          list-mode: lax
          files: ["**/internal/report/**", "**/matrix/*.go", "!$test"]
          allow: [locktrial/results, locktrial/internal/ui, locktrial/internal/base, locktrial/internal/fault, locktrial/internal/race, locktrial/internal/generated, locktrial/internal/protocol/call, locktrial/internal/remote/target, locktrial/internal/report, locktrial/probes, locktrial/matrix]
          deny: [{pkg: locktrial, desc: see the table of imports in docs/architecture.md}]
        # The tests' tools stay out of the product.
        testkit:
          list-mode: lax
          files: ["$all", "!$test", "!**/internal/testkit/**"]
          deny: [{pkg: locktrial/internal/testkit, desc: only tests may import it}]
    misspell:
      locale: UK
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: lax
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [locktrial]
