package guard

import (
	"errors"
	"fmt"
	"math"
	"time"

	"golang.org/x/sys/unix"

	"zkfc/clock"
)

// fuse makes the kernel signal another process at a set time, with no help from this
// one, which may be frozen or starved by then.
//
// No timer of Linux can signal another process, but a socket can when data arrives. So a
// fuse is a loopback TCP socket, connected to itself, with one byte on its way. TCP's
// pacing holds that byte back, by a precise timer, for as long as the bytes before it
// take at the socket's pacing rate.
type fuse struct {
	socket int
	at     clock.Instant
}

const (
	// maxFuse stays below the 120 s after which TCP sends a held byte anyway, as a probe.
	maxFuse = 100 * time.Second
	// unpacedSegments is how many segments Linux sends before it begins to pace.
	unpacedSegments = 10
	// pacedBytes fit one segment on any interface. Rounding shortens a fuse by one part in as many.
	pacedBytes = 500
	// loopbackPatience bounds each wait for a packet to come round.
	loopbackPatience = 100 * time.Millisecond
)

// newFuse returns one that is not lit.
func newFuse() (*fuse, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	f := &fuse{socket: socket}
	if err := f.connect(); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *fuse) connect() error {
	patience := unix.NsecToTimeval(int64(loopbackPatience))
	err := errors.Join(
		unix.SetsockoptTimeval(f.socket, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &patience),
		unix.SetsockoptTimeval(f.socket, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &patience),
		// Closing then drops the held byte, and leaves no port waiting.
		unix.SetsockoptLinger(f.socket, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}),
		unix.SetsockoptInt(f.socket, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		// The host's default may choose a pacing rate of its own. Every user may pick this one.
		unix.SetsockoptString(f.socket, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno"),
		unix.Bind(f.socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}),
	)
	if err != nil {
		return err
	}
	// From Linux 6.15 a sysctl can lower the 120 s on which maxFuse counts.
	err = unix.SetsockoptInt(f.socket, unix.IPPROTO_TCP, unix.TCP_RTO_MAX_MS, 120_000)
	if err != nil && !errors.Is(err, unix.ENOPROTOOPT) {
		return err
	}
	self, err := unix.Getsockname(f.socket)
	if err != nil {
		return err
	}
	return unix.Connect(f.socket, self)
}

// light makes the fuse end at that instant, or after maxFuse if that is sooner, and at most
// slack later. It signals nobody until it is aimed.
func (f *fuse) light(at clock.Instant, slack time.Duration) error {
	f.at = min(at, clock.Now().Add(maxFuse))
	var began clock.Instant // The kernel counts from the last of these segments.
	for range unpacedSegments {
		began = clock.Now()
		if err := f.sendRound(1); err != nil {
			return err
		}
	}
	seconds := max(f.at.Sub(began), time.Millisecond).Seconds()
	rate := math.Ceil(pacedBytes / seconds)
	if err := unix.SetsockoptInt(f.socket, unix.SOL_SOCKET, unix.SO_MAX_PACING_RATE, int(rate)); err != nil {
		return err
	}
	if info, err := unix.GetsockoptTCPInfo(f.socket, unix.IPPROTO_TCP, unix.TCP_INFO); err != nil {
		return err
	} else if info.Pacing_rate != uint64(rate) {
		return fmt.Errorf("it is paced at %d bytes a second, not %.0f", info.Pacing_rate, rate)
	}
	if err := f.sendRound(int(rate * seconds)); err != nil {
		return err
	}
	if took := clock.Now().Sub(began); took > slack {
		return fmt.Errorf("the host is so busy that it took %v", took)
	}
	if err := unix.Send(f.socket, []byte{0}, unix.MSG_NOSIGNAL); err != nil {
		return err
	}
	unsent, err := unix.IoctlGetInt(f.socket, unix.SIOCOUTQNSD)
	if err == nil && unsent != 1 {
		return ErrNoTimer
	}
	return err
}

// sendRound sends one segment, and takes it in again.
func (f *fuse) sendRound(size int) error {
	data := make([]byte, size)
	if err := unix.Send(f.socket, data, unix.MSG_NOSIGNAL); err != nil {
		return err
	}
	got, _, err := unix.Recvfrom(f.socket, data, unix.MSG_WAITALL)
	if err == nil && got != size {
		return fmt.Errorf("%d of %d bytes came round", got, size)
	}
	return err
}

// aim may be called again, to change the signal. A fuse that had burnt before it was aimed sends none.
func (f *fuse) aim(pid int, signal unix.Signal) error {
	if err := signalOnEvent(f.socket, pid, signal); err != nil {
		return fmt.Errorf("aiming the guard's kernel timer at pid %d: %w", pid, err)
	}
	return nil
}

// burnt reports whether the kernel has had cause to signal: the held byte has arrived, or root has destroyed the socket.
func (f *fuse) burnt() bool {
	if arrived, err := unix.IoctlGetInt(f.socket, unix.SIOCINQ); err == nil && arrived > 0 {
		return true
	}
	info, err := unix.GetsockoptTCPInfo(f.socket, unix.IPPROTO_TCP, unix.TCP_INFO)
	return err == nil && info.State != unix.BPF_TCP_ESTABLISHED
}

// defuse lets the fuse burn down harmlessly, after which reset makes it as good as new.
func (f *fuse) defuse() {
	stopSignalling(f.socket)
	_ = unix.SetsockoptInt(f.socket, unix.SOL_SOCKET, unix.SO_MAX_PACING_RATE, math.MaxInt32) // light checks the rate.
}

func (f *fuse) reset() error {
	_, _, err := unix.Recvfrom(f.socket, make([]byte, 1), unix.MSG_DONTWAIT)
	return err
}

func (f *fuse) close() {
	stopSignalling(f.socket) // A child may hold a copy.
	unix.Close(f.socket)
}
