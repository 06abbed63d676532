// Package bench measures the coppice binary beside plain git, in one run:
//
//	go test -run '^$' -bench . -benchtime 1x ./internal/bench
package bench
