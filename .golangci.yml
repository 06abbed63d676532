version: "2"

run:
  build-tags: [killpoints]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - funlen
    - gocognit
    - gocritic
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    funlen:
      lines: 80
      statements: 50
    gocognit:
      min-complexity: 25
    errcheck:
      # Nothing useful can be done when a terminal or a log refuses text.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    depguard:
      rules:
        one-process-runner:
          files: ["$all", "!**/internal/proc/*.go"]
          deny:
            - {pkg: os/exec, desc: start processes through internal/proc}
        shared-code-imports-nothing-above:
          files: ["${base-path}/internal/**", "${base-path}/configs/**"]
          deny: [{pkg: coppice/orchestrator}, {pkg: coppice/agents}, {pkg: coppice/worktree}, {pkg: coppice/messaging}, {pkg: coppice/scheduler}]
        only-cmd-and-orchestrator-import-configs:
          files: ["$all", "!${base-path}/cmd/**", "!${base-path}/orchestrator/**", "!${base-path}/configs/**"]
          deny: [{pkg: coppice/configs}]
        cmd-goes-through-orchestrator:
          files: ["${base-path}/cmd/**"]
          deny: [{pkg: coppice/agents}, {pkg: coppice/worktree}, {pkg: coppice/messaging}, {pkg: coppice/scheduler}]
        agents-stands-alone:
          files: ["${base-path}/agents/**"]
          deny: [{pkg: coppice/orchestrator}, {pkg: coppice/worktree}, {pkg: coppice/messaging}, {pkg: coppice/scheduler}]
        worktree-stands-alone:
          files: ["${base-path}/worktree/**"]
          deny: [{pkg: coppice/orchestrator}, {pkg: coppice/agents}, {pkg: coppice/messaging}, {pkg: coppice/scheduler}]
        messaging-stands-alone:
          files: ["${base-path}/messaging/**"]
          deny: [{pkg: coppice/orchestrator}, {pkg: coppice/agents}, {pkg: coppice/worktree}, {pkg: coppice/scheduler}]
        scheduler-stands-alone:
          files: ["${base-path}/scheduler/**"]
          deny: [{pkg: coppice/orchestrator}, {pkg: coppice/agents}, {pkg: coppice/worktree}, {pkg: coppice/messaging}]
  exclusions:
    rules:
      - path: _test\.go
        linters: [funlen, gocognit]

issues:
  max-same-issues: 0

formatters:
  enable: [gofmt]
