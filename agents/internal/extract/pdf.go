package extract

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/ledongthuc/pdf"

	"coppice/agents/internal/chat"
	"coppice/internal/proc"
)

const (
	pdfFormat = "PDF"
	maxPages  = 20
	// maxPagesText leaves a result room for one more page.
	maxPagesText = 60_000
	// A document within these limits is also attached, for its figures and scans.
	maxAttachedPages, maxAttachedBytes = 10, 3 << 20
	tokensPerPage                      = 2500
)

// IsPDF reports whether a file begins as a PDF does.
func IsPDF(start []byte) bool { return bytes.HasPrefix(start, []byte("%PDF-")) }

// PDF returns the text of pages such as "3" or "1-5", or by default of the first ones.
func PDF(ctx context.Context, l proc.Launcher, data []byte, pages string) (Content, error) {
	return job{Format: pdfFormat, Pages: pages}.run(ctx, l, data)
}

func readPDF(data []byte, pages string) (content Content, err error) {
	document, err := pdf.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return content, err
	}
	count := document.NumPage()
	first, last, err := pageRange(pages, count)
	if err != nil {
		return content, err
	}
	var text strings.Builder
	next := first
	for ; next <= last && text.Len() < maxPagesText; next++ {
		fmt.Fprintf(&text, "[Page %d of %d]\n%s\n", next, count, cmp.Or(pageText(document.Page(next)), "[It has no text that can be read.]"))
	}
	if next <= count {
		fmt.Fprintf(&text, "[There is more: go on with pages \"%d-%d\".]", next, min(next+maxPages-1, count))
	}
	content.Text = text.String()
	whole, encrypted := first == 1 && last == count, !document.Trailer().Key("Encrypt").IsNull()
	if whole && !encrypted && count <= maxAttachedPages && len(data) <= maxAttachedBytes {
		content.Media = []chat.Media{{Type: chat.PDF, Data: data, Tokens: int64(count * tokensPerPage)}}
	}
	return content, nil
}

func pageRange(pages string, count int) (first, last int, err error) {
	from, to, isRange := strings.Cut(strings.ReplaceAll(cmp.Or(pages, "1-"), " ", ""), "-")
	first, err = strconv.Atoi(from)
	if last = first; err == nil && isRange {
		last, err = strconv.Atoi(cmp.Or(to, strconv.Itoa(max(count, first))))
	}
	switch {
	case err != nil || first < 1 || last < first:
		return 0, 0, fmt.Errorf(`pages is %q; write it as "3" or "1-5"`, pages)
	case first > count:
		return 0, 0, fmt.Errorf("it has only %d pages", count)
	}
	return first, min(last, count, first+maxPages-1), nil
}
