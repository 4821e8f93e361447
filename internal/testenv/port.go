package testenv

import (
	"math/rand/v2"
	"net"
	"syscall"
	"testing"
)

// The kernel takes ports from 32768 up (49152 on macOS) for outgoing connections
// and for listeners on port 0, so it never takes one of these.
const firstPort, lastPort = 20000, 32767

// FreeAddr returns a loopback address that nothing listens on. It is the test's
// own until the test ends, also while a server on it is stopped.
func FreeAddr(t testing.TB) string {
	t.Helper()
	for range 1000 {
		if addr, ok := reserve(t, firstPort+rand.IntN(lastPort-firstPort+1)); ok {
			return addr
		}
	}
	t.Fatalf("found no free port from %d to %d", firstPort, lastPort)
	return ""
}

// reserve holds the UDP port as a lock on the TCP port of the same number. Tests
// in all processes see that lock, and it cannot outlive its owner.
func reserve(t testing.TB, port int) (addr string, ok bool) {
	lock, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return "", false
	}
	if !canBind(port) {
		_ = lock.Close()
		return "", false
	}
	t.Cleanup(func() { _ = lock.Close() })
	return lock.LocalAddr().String(), true
}

// canBind tries a TCP port. No program may start meanwhile: it would hold a copy
// of the socket, and so the port, for a moment after this returns.
func canBind(port int) bool {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer func() { _ = syscall.Close(socket) }()
	return syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}) == nil
}
