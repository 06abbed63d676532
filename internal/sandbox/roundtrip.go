package sandbox

import (
	"errors"
	"net/http"
)

// ErrNotPublic is a request that would have reached this machine or a private network.
var ErrNotPublic = errors.New("the address is local or private")

// RoundTrip makes one request as the proxy makes those of commands: through the user's own proxy
// if env names one, and unless private is set, only to a public address.
func RoundTrip(request *http.Request, env []string, private bool) (response *http.Response, err error) {
	r := route{address: request.URL.Host, grant: publicOnly}
	if private {
		r.grant = anyAddress
	}
	if r, err = r.through(request.Context(), env, request.URL); err == nil {
		transport := r.transport()
		transport.DisableCompression, transport.ForceAttemptHTTP2 = false, true
		response, err = transport.RoundTrip(request)
	}
	if _, refused := errors.AsType[*refusal](err); refused {
		err = ErrNotPublic
	}
	return response, err
}
