package natstest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nkeys"
)

// NewUser writes a new user's seed to a file, and returns the public key.
func NewUser(t testing.TB, seedFile string) string {
	t.Helper()
	pair, err := nkeys.CreateUser()
	if err != nil {
		t.Fatal(err)
	}
	seed, _ := pair.Seed() // a new pair has both
	public, _ := pair.PublicKey()
	if err := os.WriteFile(seedFile, append(seed, '\n'), 0o600); err != nil {
		t.Fatal(err)
	}
	return public
}

// Users returns the variables that docs/nats-roles.conf needs, and puts person.nk, worker.nk and session.nk in dir.
func Users(t testing.TB, dir string) []string {
	t.Helper()
	return []string{
		"PERSON=" + NewUser(t, filepath.Join(dir, "person.nk")),
		"WORKER=" + NewUser(t, filepath.Join(dir, "worker.nk")),
		"SESSION=" + NewUser(t, filepath.Join(dir, "session.nk")),
	}
}
