version: "2"
run:
  build-tags: [lab]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [copyloopvar, errorlint, gocritic, misspell, nolintlint, revive, thelper, unconvert, unparam, usetesting]
  settings:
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
