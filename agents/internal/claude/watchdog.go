package claude

import (
	"io"
	"net/http"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

// watchdog notices a silent response. It watches bytes, because the SDK hides pings.
type watchdog struct {
	io.ReadCloser
	timer    *time.Timer
	patience time.Duration
}

func watch(patience time.Duration, stalled func()) *watchdog {
	return &watchdog{timer: time.AfterFunc(patience, stalled), patience: patience}
}

func (w *watchdog) middleware(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	response, err := next(r)
	if err == nil {
		w.ReadCloser, response.Body = response.Body, w
	}
	return response, err
}

func (w *watchdog) Read(p []byte) (int, error) {
	w.timer.Reset(w.patience)
	return w.ReadCloser.Read(p)
}
