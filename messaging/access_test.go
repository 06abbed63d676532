package messaging

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"coppice/internal/natstest"
)

func file(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, content, 0o600))
	return path
}

// selfSigned returns a certificate for loopback, which serves as its own authority, and its key.
func selfSigned(t *testing.T) (cert, key string) {
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private))
	return file(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		file(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}))
}

// operated returns a server's configuration under an operator, and the credentials of a user there.
func operated(t *testing.T) (config, credentials string) {
	operator, system, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	systemID, accountID := must(system.PublicKey()), must(account.PublicKey())
	claims := jwt.NewAccountClaims(accountID)
	claims.Limits.DiskStorage = -1
	config = fmt.Sprintf("operator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload {%[2]s: %s, %s: %s}\n",
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)), systemID,
		must(jwt.NewAccountClaims(systemID).Encode(operator)), accountID, must(claims.Encode(operator)))
	return config, file(t, must(jwt.FormatUserConfig(must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account)), must(user.Seed()))))
}

func TestEachWayOfProvingWhoOneIs(t *testing.T) {
	t.Parallel()
	seed := file(t, nil)
	cert, key := selfSigned(t)
	operator, credentials := operated(t)
	for name, c := range map[string]struct {
		config string
		access Access
	}{
		"password":    {"authorization {user: me, password: sesame}", Access{URL: "nats://me:sesame@"}},
		"token":       {"authorization {token: sesame}", Access{URL: "nats://", Token: file(t, []byte("\ufeffsesame\r\n"))}},
		"nkey":        {fmt.Sprintf("authorization {users: [{nkey: %s}]}", natstest.NewUser(t, seed)), Access{URL: "nats://", NKey: seed}},
		"credentials": {operator, Access{URL: "nats://", Credentials: credentials}},
		"tls":         {fmt.Sprintf("tls {cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true}", cert, key), Access{URL: "tls://", CA: cert, Cert: cert, Key: key}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address := natstest.Start(t, natstest.Options{Config: c.config}).Nodes[0].Address
			if _, err := Connect(Access{URL: "nats://me:wrong@" + address, Project: "shop", CA: c.access.CA}); err == nil || strings.Contains(err.Error(), "wrong") {
				t.Errorf("a stranger got: %v", err)
			}
			c.access.URL, c.access.Project = c.access.URL+address, "shop"
			bus, err := Connect(c.access)
			check(t, err)
			defer bus.Close()
			const journal Journal[int] = "test"
			check(t, errors.Join(journal.Create(t.Context(), bus), journal.Add(t.Context(), bus, "a", 1)))
			if s := bus.Survey(t.Context()); s.JetStream != nil || s.Streams != 1 || s.Encrypted != (name == "tls") || !s.Unlimited {
				t.Errorf("the survey: %+v", s)
			}
		})
	}
}
