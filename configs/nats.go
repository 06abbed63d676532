package configs

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/viper"

	"coppice/internal/yamlfile"
)

// NATS names an outside server or cluster. All but URL and Replicas are paths of files.
type NATS struct {
	// URL is "" for the daemon's own server.
	URL         string `json:"url"`
	Credentials string `json:"credentials"`
	NKey        string `json:"nkey"`
	TokenFile   string `json:"token_file"`
	TLS         TLS    `json:"tls"`
	// Replicas is 0 for three on a cluster and one on a single server.
	Replicas int `json:"replicas"`
}

// TLS holds the paths of PEM files.
type TLS struct {
	CA   string `json:"ca"`
	Cert string `json:"cert"`
	Key  string `json:"key"`
}

func (c Config) checkCluster(sources map[string]string) error {
	switch {
	case c.NATS.URL != "" && c.Project == "":
		return errors.New(sources["nats.url"] + ": nats.url needs `project`, this repository's name on that server; in " + FileName + " it counts after `coppice trust`")
	case c.NATS.TLS.Key != "" && c.NATS.TLS.Cert == "":
		return errors.New(sources["nats.tls.key"] + ": nats.tls.key needs nats.tls.cert")
	}
	return nil
}

func projectName(v yamlfile.Value) string {
	name := text(v)
	if len(name) > 48 || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		v.Errorf("want at most 48 lower-case letters, digits and hyphens, not %.80q", name)
	}
	return name
}

// natsURL takes a list too. It quotes nothing, since a URL may hold a password.
func natsURL(v yamlfile.Value) string {
	var urls []string
	for _, element := range v.List() {
		urls = append(urls, strings.Fields(strings.ReplaceAll(text(element), ",", " "))...)
	}
	for _, one := range urls {
		if parsed, err := url.Parse(one); err != nil || parsed.Host == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, parsed.Scheme) {
			v.Errorf("want URLs such as nats://host:4222 or tls://host:4222, with commas between them")
			break
		}
	}
	return strings.Join(urls, ",")
}

// hidingPasswords keeps the secrets in a key's URLs out of listings.
func (k key) hidingPasswords() key {
	show := k.show
	k.show = func(settings *viper.Viper) string {
		value := show(settings)
		if !strings.Contains(value, "@") {
			return value
		}
		return regexp.MustCompile(`://[^/,]*@`).ReplaceAllString(value, "://***@")
	}
	return k
}
