package sandbox

import (
	"net/netip"
	"strings"
	"testing"
)

// Nothing is dialled here.
func TestAddressesThatAreNotPublic(t *testing.T) {
	t.Parallel()
	for ip := range strings.FieldsSeq("127.9.9.9 172.16.0.1 192.168.1.1 169.254.1.1 224.0.0.1 255.255.255.255 :: ::1 fd00::1 fe80::1%eth0 ::ffff:10.0.0.1 64:ff9b::a00:1") {
		if isPublic(netip.MustParseAddr(ip)) {
			t.Errorf("%s counts as public", ip)
		}
	}
	for name, want := range map[string]bool{"127.1": true, "0x7f000001": true, "2130706433.": true, "1e100.test": false, "3.a.test": false} {
		if oddNumber.MatchString(name) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}
