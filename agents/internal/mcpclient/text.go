package mcpclient

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func resultText(result *mcp.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		parts = append(parts, contentText(content))
	}
	text := strings.Join(parts, "\n")
	if text == "" && result.StructuredContent != nil {
		raw, _ := json.Marshal(result.StructuredContent) // it was decoded from JSON
		text = string(raw)
	}
	return cmp.Or(text, "(no output)")
}

func contentText(content mcp.Content) string {
	switch c := content.(type) {
	case *mcp.TextContent:
		return c.Text
	case *mcp.ImageContent:
		return binary(c.MIMEType, c.Data)
	case *mcp.AudioContent:
		return binary(c.MIMEType, c.Data)
	case *mcp.ResourceLink:
		return fmt.Sprintf("[resource %s: %s]", c.URI, cmp.Or(c.Description, c.Name))
	case *mcp.EmbeddedResource:
		return resourceText(c.Resource)
	}
	return "[content that cannot be shown]"
}

func resourceText(r *mcp.ResourceContents) string {
	switch {
	case r == nil:
		return ""
	case len(r.Blob) == 0:
		return r.Text
	case strings.HasPrefix(r.MIMEType, "text/"):
		return strings.ToValidUTF8(string(r.Blob), "\ufffd")
	}
	return binary(r.MIMEType, r.Blob)
}

func binary(mimeType string, data []byte) string {
	return fmt.Sprintf("[%s, %d bytes, not shown]", cmp.Or(mimeType, "binary data"), len(data))
}
