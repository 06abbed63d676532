package shell

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"
)

const (
	shownHeadBytes = 8_000
	shownTailBytes = 22_000
	maxOutputBytes = 256 << 20
	guardInterval  = 100 * time.Millisecond
)

var errFlood = fmt.Errorf("it printed over %d MiB and was killed", maxOutputBytes>>20)

// capture is where a command's output goes. It is a file because a server left
// running would keep a pipe open, and die of SIGPIPE when it was closed.
type capture struct{ file *os.File }

func newCapture(dir string) (capture, error) {
	file, err := os.CreateTemp(dir, "output-*.txt")
	return capture{file}, err
}

func (c capture) size() int64 {
	info, err := c.file.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

// guard returns a context that ends before the output can fill the disk.
func (c capture) guard(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for ticks := time.Tick(guardInterval); c.size() <= maxOutputBytes; {
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
		}
		cancel(errFlood)
	}()
	return ctx, func() { cancel(nil) }
}

// finish returns the output. The file is kept only if some of it is left out.
func (c capture) finish() string {
	defer c.close()
	if c.size() <= shownHeadBytes+shownTailBytes {
		_ = os.Remove(c.file.Name()) // it goes with the temporary folder at the latest
	}
	return c.show()
}

func (c capture) close() { _ = c.file.Close() } // what was written matters only to the model

// show returns the output so far, less the middle of a long one.
func (c capture) show() string {
	size := c.size()
	if size <= shownHeadBytes+shownTailBytes {
		return strings.TrimRight(c.read(0, size), "\n")
	}
	return fmt.Sprintf("%s\n[… %d bytes left out; all the output is in %s …]\n%s", c.read(0, shownHeadBytes),
		size-shownHeadBytes-shownTailBytes, c.file.Name(), strings.TrimRight(c.read(size-shownTailBytes, shownTailBytes), "\n"))
}

func (c capture) read(offset, length int64) string {
	buffer := make([]byte, length)
	n, _ := c.file.ReadAt(buffer, offset) // what could be read is all there is to show
	return string(buffer[:n])
}
