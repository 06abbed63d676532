package extract

import (
	"bytes"
	"context"
	"fmt"
	"image"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	"image/png"
	"net/http"
	"slices"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // for image.Decode

	"coppice/agents/internal/chat"
	"coppice/internal/proc"
)

const (
	imageFormat = "image"
	// maxEdge is the longest side that all providers take without scaling it themselves.
	maxEdge        = 1568
	maxImageBytes  = 1 << 20
	maxPixels      = 50_000_000
	pixelsPerToken = 750
)

// IsImage reports whether a file begins as a PNG, JPEG, GIF or WebP does.
func IsImage(start []byte) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(start))
}

// Image returns an image that every provider takes, and a line about it.
func Image(ctx context.Context, l proc.Launcher, data []byte) (Content, error) {
	return job{Format: imageFormat}.run(ctx, l, data)
}

func readImage(data []byte) (Content, error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return Content{}, err
	}
	if pixels := size.Width * size.Height; pixels == 0 || pixels > maxPixels {
		return Content{}, fmt.Errorf("it has %d×%d pixels, and the limit is %d million", size.Width, size.Height, maxPixels/1_000_000)
	}
	picture, _, err := image.Decode(bytes.NewReader(data)) // a provider would refuse the whole request for a damaged one
	if err != nil {
		return Content{}, err
	}
	text := fmt.Sprintf("An image of %d×%d pixels", size.Width, size.Height)
	longest := max(size.Width, size.Height, maxEdge)
	shown := image.Rect(0, 0, max(1, size.Width*maxEdge/longest), max(1, size.Height*maxEdge/longest))
	if longest > maxEdge {
		text += fmt.Sprintf(", shown at %d×%d", shown.Dx(), shown.Dy())
	}
	media := chat.Media{Type: "image/" + format, Data: data, Tokens: int64(shown.Dx()*shown.Dy()/pixelsPerToken + 1)}
	if longest > maxEdge || len(data) > maxImageBytes || format == "gif" { // OpenAI refuses an animation
		media.Type, media.Data, err = shrink(picture, shown)
	}
	return Content{Text: "[" + text + ".]", Media: []chat.Media{media}}, err
}

// shrink prefers PNG, which keeps small print legible.
func shrink(picture image.Image, to image.Rectangle) (mediaType string, data []byte, err error) {
	scaled := image.NewRGBA(to)
	draw.Draw(scaled, to, image.White, image.Point{}, draw.Src)
	draw.BiLinear.Scale(scaled, to, picture, picture.Bounds(), draw.Over, nil)
	var encoded bytes.Buffer
	mediaType, err = "image/png", png.Encode(&encoded, scaled)
	for quality := 85; err == nil && encoded.Len() > maxImageBytes && quality > 0; quality -= 20 {
		encoded.Reset()
		mediaType, err = "image/jpeg", jpeg.Encode(&encoded, scaled, &jpeg.Options{Quality: quality})
	}
	return mediaType, encoded.Bytes(), err
}
