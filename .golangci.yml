version: "2"
run:
  allow-serial-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Add-ons go on the wire as v1alpha1, where these fields have no successor.
      - linters: [staticcheck]
        text: 'SA1019: .*\.(Spec\.SupportedConfigs|Spec\.InstallNamespace|SignerName|Subject) '
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - pennant.dev/pennant
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
