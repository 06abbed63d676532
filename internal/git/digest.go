package git

import (
	"crypto/sha256"
	"fmt"
)

// Digest makes a name that is safe for a ref or a file out of any text.
func Digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:12])
}
