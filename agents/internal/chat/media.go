package chat

import (
	"encoding/base64"
	"fmt"

	"github.com/dustin/go-humanize"
)

// PDF is the one type of Media that is no image.
const PDF = "application/pdf"

// Media is an image or a document in a result. The result's text says what it is.
type Media struct {
	Type string `json:"type"`
	Data []byte `json:"data"`
	// Tokens estimates how much of a context it takes.
	Tokens int64 `json:"tokens"`
}

// URL returns a data URL.
func (m Media) URL() string {
	return "data:" + m.Type + ";base64," + base64.StdEncoding.EncodeToString(m.Data)
}

// String stands for the media where only text can go.
func (m Media) String() string {
	return fmt.Sprintf("[attached: %s, %s]", m.Type, humanize.Bytes(uint64(len(m.Data))))
}

// Attached returns a line for each of a result's media, each after a line break.
func (e Entry) Attached() (lines string) {
	for _, m := range e.Media {
		lines += "\n" + m.String()
	}
	return lines
}
