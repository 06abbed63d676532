package proc

import (
	"fmt"
	"strings"
	"sync"
)

// Output is a writer that keeps the start and the end of what a command
// prints, in bounded memory. It is safe for concurrent use.
type Output struct {
	mu         sync.Mutex
	limit      int
	head, tail []byte
	total      int
}

// NewOutput returns an Output that keeps limit bytes, most of them from the end.
func NewOutput(limit int) *Output { return &Output{limit: limit} }

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.total += len(p)
	toHead := min(len(p), o.limit/4-len(o.head))
	o.head = append(o.head, p[:toHead]...)
	o.tail = append(o.tail, p[toHead:]...)
	if len(o.tail) > 2*o.limit {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-o.limit:]...)
	}
	return len(p), nil
}

// String returns what was kept as valid UTF-8, and says how much was left out.
func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	text := string(o.head) + string(o.tail)
	if o.total > o.limit {
		tail := o.tail[len(o.tail)-(o.limit-len(o.head)):]
		text = fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", o.head, o.total-o.limit, tail)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
