package ntp

import (
	"net"
	"strings"
	"testing"
)

func TestAKissOnTheWireStopsTheQueries(t *testing.T) {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	go func() {
		for packet := make([]byte, 48); ; {
			_, client, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			packet[0], packet[1] = 0xe4, 0 // Unsynchronized, version 4, a server; stratum 0.
			copy(packet[12:], "DENY")
			copy(packet[24:], packet[40:])
			copy(packet[32:], packet[40:])
			_, _ = conn.WriteTo(packet, client)
		}
	}()
	m, err := NewMonitor(Config{Servers: []string{conn.LocalAddr().String()}})
	if err != nil {
		t.Fatal(err)
	}
	for try := 0; try < 30 && !m.evidence.servers[0].denied; try++ {
		m.ask(t.Context(), 0)
	}
	status := m.Status()
	if !m.evidence.servers[0].denied || status.Verdict != Unknown || !strings.Contains(status.Warnings[0], "DENY") {
		t.Errorf("got %+v", status)
	}
}
