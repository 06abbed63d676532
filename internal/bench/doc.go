// Package bench measures the coppice binary beside plain git, in one run, and prints a table of medians:
//
//	go test -run '^$' -bench . -benchtime 3x -timeout 0 ./internal/bench -linux /usr/src/linux-source-6.1.tar.xz
//
// Without -linux, a generated tree stands in for the Linux source.
package bench
