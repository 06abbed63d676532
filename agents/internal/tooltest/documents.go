package tooltest

import (
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"strings"
)

// PNG returns an image of noise, which does not compress.
func PNG(width, height int) string {
	picture := image.NewNRGBA(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix) // it never fails
	var encoded strings.Builder
	_ = png.Encode(&encoded, picture) // nor does a builder
	return encoded.String()
}

// PDF returns a document with a page for each string of text operators.
func PDF(pages ...string) string {
	objects, kids := []string{"<< /Type /Catalog /Pages 2 0 R >>", ""}, ""
	for _, operators := range pages {
		kids += fmt.Sprintf("%d 0 R ", len(objects)+1)
		stream := "BT /F1 12 Tf 72 700 Td " + operators + " ET"
		objects = append(objects, fmt.Sprintf("<< /Type /Page /Parent 2 0 R /Contents %d 0 R >>", len(objects)+2),
			fmt.Sprintf("<< /Length %d >>\nstream\n%s\nendstream", len(stream), stream))
	}
	objects[1] = fmt.Sprintf("<< /Type /Pages /Kids [%s] /Count %d /MediaBox [0 0 612 792] "+
		"/Resources << /Font << /F1 << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >> >>", kids, len(pages))
	text, table := "%PDF-1.4\n", ""
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(text))
		text += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%sxref\n0 %d\n0000000000 65535 f \n%strailer\n<< /Size %[2]d /Root 1 0 R >>\nstartxref\n%[4]d\n%%%%EOF\n", text, len(objects)+1, table, len(text))
}
