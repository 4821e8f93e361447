package testenv

import (
	"net"
	"net/netip"
	"testing"
)

func portOf(addr string) int { return int(netip.MustParseAddrPort(addr).Port()) }

// Among 500 ports that are drawn at random and not held, about ten come twice.
func TestFreeAddrNeverRepeats(t *testing.T) {
	seen := map[string]bool{}
	for range 500 {
		addr := FreeAddr(t)
		if seen[addr] || portOf(addr) >= 32768 {
			t.Fatalf("%s was given twice, or the kernel may give it too", addr)
		}
		seen[addr] = true
	}
}

func TestAPortStaysReservedWhileItsServerIsAway(t *testing.T) {
	addr := FreeAddr(t)
	server, err := net.Listen("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	if canBind(portOf(addr)) {
		t.Error("a port that a server listens on passes for free")
	}
	if err := server.Close(); err != nil {
		t.Fatal(err)
	}
	if _, ok := reserve(t, portOf(addr)); ok {
		t.Error("the port was reserved twice")
	}
}
