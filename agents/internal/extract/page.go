package extract

import (
	"bytes"
	"context"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"coppice/internal/proc"
)

// Page returns HTML as Markdown, with its links made absolute, and any other text as UTF-8.
func Page(ctx context.Context, l proc.Launcher, data []byte, url, contentType string) (Content, error) {
	return job{Format: "page", URL: url, ContentType: contentType}.run(ctx, l, data)
}

func readPage(data []byte, url, contentType string) (Content, error) {
	var source io.Reader = bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF")))
	// The guess looks only at the start, where most UTF-8 is plain ASCII.
	if encoding, _, _ := charset.DetermineEncoding(data, contentType); !utf8.Valid(data) {
		source = encoding.NewDecoder().Reader(source)
	}
	if !strings.Contains(strings.ToLower(contentType), "html") {
		text, err := io.ReadAll(source)
		return Content{Text: string(text)}, err
	}
	document, err := html.Parse(source)
	if err != nil {
		return Content{}, err
	}
	dropInlineData(document)
	markdown := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(),
		table.NewTablePlugin(table.WithNewlineBehavior(table.NewlineBehaviorPreserve), table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal))))
	for _, tag := range []string{"svg", "template"} {
		markdown.Register.TagType(tag, converter.TagTypeRemove, converter.PriorityStandard)
	}
	text, err := markdown.ConvertNode(document, converter.WithDomain(url))
	return Content{Text: string(text)}, err
}

// dropInlineData keeps the base64 of images out of the text.
func dropInlineData(document *html.Node) {
	for node := range document.Descendants() {
		for i, attribute := range node.Attr {
			if strings.HasPrefix(attribute.Val, "data:") {
				node.Attr[i].Val = ""
			}
		}
	}
}
