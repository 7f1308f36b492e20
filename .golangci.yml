version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    misspell:
      ignore-rules: [cancelled, organised]
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: indent-error-flow
        - name: receiver-naming
        - name: var-naming
          arguments: [[], [], [{ skip-package-name-checks: true, skip-package-name-collision-with-go-std: true }]]
    staticcheck:
      # ST1005: many errors here are sentences that a model or a user reads.
      checks: [all, -ST1005, -QF1008]
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
