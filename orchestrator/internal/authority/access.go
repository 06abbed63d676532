package authority

import (
	"coppice/configs"
	"coppice/messaging"
)

// Access returns the way to the project's outside server. Its URL is "" if there is none.
func (p Place) Access(config configs.Config) messaging.Access {
	n := config.NATS
	files := p.Expand([]string{n.Credentials, n.NKey, n.TokenFile, n.TLS.CA, n.TLS.Cert, n.TLS.Key})
	return messaging.Access{
		URL: n.URL, Project: config.Project, Replicas: n.Replicas,
		Credentials: files[0], NKey: files[1], Token: files[2], CA: files[3], Cert: files[4], Key: files[5],
	}
}
