package dashboard

import (
	"context"
	"net/http"
	"path"
	"strings"
	"unicode/utf8"

	"coppice/orchestrator"
)

// previewPolicy puts a model's page in an origin of its own, with no script, form or request.
const previewPolicy = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"

// shownArtifact has the content, and at most one way to show it.
type shownArtifact struct {
	Content []byte `json:"content"`
	Text    string `json:"text,omitempty"`
	// Image is a media type.
	Image string `json:"image,omitempty"`
	// Frame is an address that works once, since a frame cannot send the token.
	Frame string `json:"frame,omitempty"`
}

func (s *Server) artifact(ctx context.Context, id string) (shown shownArtifact, err error) {
	a, err := s.client.FindArtifact(ctx, id)
	if err != nil {
		return shown, err
	}
	shown.Content, err = s.client.ReadArtifact(ctx, a)
	switch extension, media := strings.ToLower(path.Ext(a.Name)), http.DetectContentType(shown.Content); {
	case extension == ".html" || extension == ".htm":
		shown.Frame = "/preview/" + s.previews.issue(a)
	case extension == ".svg": // as an image, it runs no script
		shown.Image = "image/svg+xml"
	case strings.HasPrefix(media, "image/"):
		shown.Image = media
	case strings.HasPrefix(media, "text/") && utf8.Valid(shown.Content) && len(shown.Content) <= maxShownBytes:
		shown.Text = string(shown.Content)
	}
	return shown, err
}

func (s *Server) preview(w http.ResponseWriter, r *http.Request) {
	a, valid := s.previews.redeem(r.PathValue("ticket"))
	if !valid {
		http.Error(w, "open the artifact again", http.StatusUnauthorized)
		return
	}
	content, err := s.client.ReadArtifact(orchestrator.AsOnlooker(r.Context()), a)
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Security-Policy", previewPolicy)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(content) // a page that has gone needs no answer
}
