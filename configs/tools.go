package configs

import (
	"net/url"

	"coppice/internal/yamlfile"
)

// Search says who answers WebSearch.
type Search struct {
	// Engine is provider, searxng or brave.
	Engine string `json:"engine"`
	URL    string `json:"url"`
}

// LSP bounds the language servers.
type LSP struct {
	MaxServers int `json:"max_servers"`
}

// searchURL does not quote its value, which may hold a secret.
func searchURL(v yamlfile.Value) string {
	address := text(v)
	u, err := url.Parse(address)
	if address != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "") {
		v.Errorf("want an http or https URL with no login or query, such as http://localhost:8888")
	}
	return address
}
