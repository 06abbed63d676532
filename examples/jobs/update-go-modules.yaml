# Moves a Go module's dependencies to their latest patch releases. It needs no model.
tasks:
  - id: update
    run: go get -u=patch ./... && go mod tidy
    message: Update dependencies
    timeout: 15m
