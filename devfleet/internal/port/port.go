// Package port keeps a loopback port for a server that goes down and comes back.
package port

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

var loopback = [4]byte{127, 0, 0, 1}

// Reservation is a free port that is bound but not listened on. A server can
// share it through SO_REUSEPORT. While none does, the port refuses connections,
// and the kernel gives it to nobody else.
type Reservation struct {
	Address netip.AddrPort
	fd      int
}

// Reserve takes a port until Free.
func Reserve() (*Reservation, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("reserving a port: %w", err)
	}
	err = errors.Join(share(fd), unix.Bind(fd, &unix.SockaddrInet4{Addr: loopback}))
	bound, nameErr := unix.Getsockname(fd)
	if err = errors.Join(err, nameErr); err != nil {
		_ = unix.Close(fd)
		return nil, fmt.Errorf("reserving a port: %w", err)
	}
	port := uint16(bound.(*unix.SockaddrInet4).Port)
	return &Reservation{Address: netip.AddrPortFrom(netip.AddrFrom4(loopback), port), fd: fd}, nil
}

// Listen listens on the port.
func (r *Reservation) Listen() (net.Listener, error) {
	config := net.ListenConfig{Control: func(_, _ string, conn syscall.RawConn) error {
		var shareErr error
		err := conn.Control(func(fd uintptr) { shareErr = share(int(fd)) })
		return errors.Join(err, shareErr)
	}}
	return config.Listen(context.Background(), "tcp4", r.Address.String())
}

// Free gives the port up. Call it once.
func (r *Reservation) Free() { _ = unix.Close(r.fd) }

func share(fd int) error { return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) }
