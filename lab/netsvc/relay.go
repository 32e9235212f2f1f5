package netsvc

import (
	"encoding/binary"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

const (
	ntpHeaderSize = 48
	maxNTPPacket  = 1024
	relayTimeout  = 5 * time.Second
)

// serverTimestamps are the positions of the reference, receive and transmit times (RFC 5905, 7.3).
var serverTimestamps = []int{16, 32, 40}

// Relay passes NTP queries to a real server and shifts the times in its answers.
// Every lab node shares one kernel clock, so this is how one of them gets a skew.
type Relay struct {
	conn     *net.UDPConn
	upstream string
	offset   atomic.Int64
	running  sync.WaitGroup
}

// StartRelay listens on addr in the caller's network namespace; port 0 picks a free one.
func StartRelay(addr netip.AddrPort, upstream string) (*Relay, error) {
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(addr))
	if err != nil {
		return nil, err
	}
	r := &Relay{conn: conn, upstream: upstream}
	r.running.Go(r.serve)
	return r, nil
}

// Addr returns host:port, as ha.ntp.servers takes it.
func (r *Relay) Addr() string { return r.conn.LocalAddr().String() }

// SetOffset adds d to the server's time, so that a client finds itself d behind.
func (r *Relay) SetOffset(d time.Duration) { r.offset.Store(int64(d)) }

// Stop closes the relay. It may be called twice.
func (r *Relay) Stop() {
	r.conn.Close()
	r.running.Wait()
}

func (r *Relay) serve() {
	for {
		packet := make([]byte, maxNTPPacket)
		n, client, err := r.conn.ReadFromUDPAddrPort(packet)
		if err != nil {
			return
		}
		r.running.Go(func() { r.forward(packet[:n], client) })
	}
}

// forward stays silent on any failure, as a lost packet would.
func (r *Relay) forward(query []byte, client netip.AddrPort) {
	server, err := net.Dial("udp", r.upstream)
	if err != nil {
		return
	}
	defer server.Close()
	_ = server.SetDeadline(time.Now().Add(relayTimeout))
	if _, err := server.Write(query); err != nil {
		return
	}
	reply := make([]byte, maxNTPPacket)
	n, err := server.Read(reply)
	if err != nil || n < ntpHeaderSize {
		return
	}
	shift := uint64(int64(time.Duration(r.offset.Load()).Seconds() * (1 << 32))) // 32.32 fixed point.
	for _, at := range serverTimestamps {
		if stamp := binary.BigEndian.Uint64(reply[at:]); stamp != 0 {
			binary.BigEndian.PutUint64(reply[at:], stamp+shift)
		}
	}
	_, _ = r.conn.WriteToUDPAddrPort(reply[:n], client)
}
