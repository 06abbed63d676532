package proc

import (
	"os"
	"testing"
	"time"
)

// lateWriter stands for a process that is short of CPU.
type lateWriter struct{ bytes int }

func (w *lateWriter) Write(p []byte) (int, error) {
	if w.bytes == 0 {
		time.Sleep(2 * outputGrace)
	}
	w.bytes += len(p)
	return len(p), nil
}

func TestOutputThatIsReadLateIsWhole(t *testing.T) {
	t.Parallel()
	var out lateWriter
	err := Run(t.Context(), NewGroup(t.TempDir()), Command{Args: Shell("printf a; sleep 0.2; printf bc"), Env: os.Environ(), Stdout: &out})
	if err != nil || out.bytes != 3 {
		t.Errorf("got %d bytes of 3, and %v", out.bytes, err)
	}
}
