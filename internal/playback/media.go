package playback

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// attachment holds the fields in which the three APIs carry an image or a document.
type attachment struct {
	Source *struct {
		MediaType string `json:"media_type"`
		Data      string `json:"data"`
	} `json:"source,omitempty"`
	// ImageURL is text in Responses, and an object in Chat Completions.
	ImageURL json.RawMessage `json:"image_url,omitempty"`
	FileData string          `json:"file_data,omitempty"`
}

func (a attachment) dataURL() string {
	if a.Source != nil {
		return "data:" + a.Source.MediaType + ";base64," + a.Source.Data
	}
	image := struct{ URL string }{a.FileData}
	if json.Unmarshal(a.ImageURL, &image) != nil {
		_ = json.Unmarshal(a.ImageURL, &image.URL) // it fails where there is none
	}
	return image.URL
}

// media returns the types of what is attached, and refuses data that is not of its type.
func (c content) media() (types []string, err error) {
	for _, b := range c {
		inner, err := b.Content.media()
		if err != nil {
			return nil, err
		}
		types = append(types, inner...)
		if address, ok := strings.CutPrefix(b.dataURL(), "data:"); ok {
			mediaType, encoded, _ := strings.Cut(address, ";base64,")
			if data, err := base64.StdEncoding.DecodeString(encoded); err != nil || http.DetectContentType(data) != mediaType {
				return nil, fmt.Errorf("the data is no %s in base64", mediaType)
			}
			types = append(types, mediaType)
		}
	}
	return types, nil
}
