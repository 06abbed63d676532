package configs

import (
	"net/url"

	"coppice/internal/yamlfile"
)

// Metrics says where the daemon serves Prometheus metrics.
type Metrics struct {
	// Listen is a port or HOST:PORT, or "" for none.
	Listen string `json:"listen"`
}

// Traces says where the daemon sends OpenTelemetry traces.
type Traces struct {
	// Endpoint is the URL of a collector that takes OTLP over HTTP, or "" for none.
	Endpoint string `json:"endpoint"`
}

// collectorURL never quotes a value, which may hold a key.
func collectorURL(v yamlfile.Value) string {
	switch u, err := url.Parse(text(v)); {
	case text(v) == "":
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		v.Errorf("want an http or https URL, such as http://localhost:4318")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		v.Errorf("must hold no login or query; put a key in OTEL_EXPORTER_OTLP_HEADERS")
	}
	return text(v)
}
