// Package lazy puts off work that every start of the program would otherwise do.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a constant expression at its first use.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
