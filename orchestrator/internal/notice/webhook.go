package notice

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"os"

	"github.com/cenkalti/backoff/v5"

	"coppice/internal/proc"
)

// post tries three times. Its errors leave out the URL, which is a secret.
func (s Sender) post(ctx context.Context, n Notice) error {
	address, err := url.Parse(os.Expand(s.Webhook, func(name string) string { return proc.Getenv(s.Env, name) }))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return errors.New("notify.webhook is not an http or https URL, or names a variable that is not set")
	}
	header, body, err := s.shape(n)
	if err != nil {
		return err
	}
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, postOnce(ctx, address.String(), header, body)
	}, backoff.WithMaxTries(3))
	return err
}

func (s Sender) shape(n Notice) (http.Header, []byte, error) {
	if s.Format == "ntfy" {
		return http.Header{"Content-Type": {"text/plain; charset=utf-8"}, "Title": {mime.BEncoding.Encode("UTF-8", n.Title)}}, []byte(n.Text), nil
	}
	body, err := json.Marshal(map[string]string{"text": escapeMarkup("*" + n.Title + "*\n" + n.Text)})
	return http.Header{"Content-Type": {"application/json"}}, body, err
}

func postOnce(ctx context.Context, address string, header http.Header, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return backoff.Permanent(errors.New("notify.webhook is not a usable URL"))
	}
	request.Header = header
	response, err := (&http.Client{Timeout: timeout}).Do(request)
	if err != nil {
		return errors.Unwrap(err) // always a *url.Error
	}
	_ = response.Body.Close() // only the status counts
	if response.Request.Method != http.MethodPost {
		return backoff.Permanent(errors.New("the server redirects, which drops the notice; give notify.webhook the final URL"))
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	err = fmt.Errorf("the server answered %s", response.Status)
	if response.StatusCode < http.StatusInternalServerError && response.StatusCode != http.StatusTooManyRequests {
		return backoff.Permanent(err)
	}
	return err
}
