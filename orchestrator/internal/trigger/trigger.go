// Package trigger starts jobs on HTTP requests.
package trigger

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// MaxBody bounds a request's body.
const MaxBody = 256 << 10

// Request is an authenticated request to start a job.
type Request struct {
	Job string
	// Delivery is the same for repeats of one request, or "" if the sender gave no id.
	Delivery string
	Body     []byte
}

// Result is the answer to a Request.
type Result struct {
	Run string `json:"run,omitempty"`
	// Repeated is set when an earlier delivery started Run.
	Repeated bool `json:"repeated,omitempty"`
	// Error says why the job does not run now.
	Error string `json:"error,omitempty"`
}

// Jobs is what requests start.
type Jobs interface {
	// Token returns "" for a job that has none, or does not exist.
	Token(job string) string
	// Deliver returns once the request is stored.
	Deliver(ctx context.Context, request Request) (Result, error)
}

// Handler serves POST /jobs/NAME.
func Handler(jobs Jobs) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /jobs/{name}", func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, MaxBody)
		status, result := serve(jobs, r)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(result) // a sender that has left will repeat its request
	})
	return mux
}

func serve(jobs Jobs, r *http.Request) (int, Result) {
	body, err := io.ReadAll(r.Body)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return http.StatusRequestEntityTooLarge, Result{Error: fmt.Sprintf("the body may have %d KiB", MaxBody>>10)}
	} else if err != nil {
		return http.StatusBadRequest, Result{Error: "the body did not arrive"}
	}
	job := r.PathValue("name")
	// An unknown job gets the same answer, so that names cannot be probed.
	if token := jobs.Token(job); token == "" || !authentic(r.Header, body, token) {
		return http.StatusUnauthorized, Result{Error: "give the job's token as a bearer token, or sign the body with it"}
	}
	if r.Header.Get("X-GitHub-Event") == "ping" {
		return http.StatusOK, Result{}
	}
	switch result, err := jobs.Deliver(r.Context(), Request{Job: job, Delivery: deliveryOf(r.Header), Body: body}); {
	case err != nil:
		return http.StatusServiceUnavailable, Result{Error: "the request was not stored; send it again"}
	case result.Error != "":
		return http.StatusConflict, result
	case result.Repeated:
		return http.StatusOK, result
	default:
		return http.StatusAccepted, result
	}
}

const signatureHeader = "X-Hub-Signature-256"

func authentic(header http.Header, body []byte, token string) bool {
	if scheme, given, _ := strings.Cut(header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return hmac.Equal([]byte(given), []byte(token))
	}
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write(body)
	return hmac.Equal([]byte(header.Get(signatureHeader)), fmt.Appendf(nil, "sha256=%x", mac.Sum(nil)))
}

// deliveryOf returns a hash, which unlike the sender's text is fit to be a key.
func deliveryOf(header http.Header) string {
	for _, name := range []string{"X-GitHub-Delivery", "Idempotency-Key", signatureHeader} {
		if id := header.Get(name); id != "" {
			return fmt.Sprintf("%.16x", sha256.Sum256([]byte(id)))
		}
	}
	return ""
}
