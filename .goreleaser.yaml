version: 2
project_name: coppice

# The version is the one that Go reads from git. So these write only to a folder that git ignores, or it would end in +dirty.
before:
  hooks:
    - rm -rf build
    - go build -trimpath -o build/coppice ./cmd/coppice
    - env SOURCE_DATE_EPOCH={{ .CommitTimestamp }} build/coppice man build/man
    - mkdir build/completions
    - sh -ec 'cd build; ./coppice completion bash >completions/coppice; ./coppice completion zsh >completions/_coppice; ./coppice completion fish >completions/coppice.fish'

env:
  - CGO_ENABLED=0
  - GOFLAGS=-buildvcs=true

builds:
  - main: ./cmd/coppice
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - README.md
      - docs
      - examples
      - {src: build/man/*, dst: man, strip_parent: true}
      - {src: build/completions/*, dst: completions, strip_parent: true}

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  disable: true
