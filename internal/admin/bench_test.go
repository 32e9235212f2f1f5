package admin

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"zkfc/failover"
	"zkfc/internal/history"
	"zkfc/internal/status"
	"zkfc/internal/web"
)

// BenchmarkCommands times each command, from reading the XML to its last line, against
// controllers in this process. Black-holed, every nameservice's third node drops all packets.
func BenchmarkCommands(b *testing.B) {
	commands := []string{
		"status", "doctor", "history", "failover --ns ns1 --dry-run", "failover --ns ns1",
		"pause --ns ns1", "resume --ns ns1", "drain --ns ns1 nn2", "repair-breadcrumb --ns ns1",
	}
	for _, nameservices := range []int{1, 50} {
		for _, state := range []string{"healthy", "black-holed"} {
			for _, command := range commands {
				b.Run(fmt.Sprintf("nameservices=%d/%s/%s", nameservices, state, strings.Replace(command, " --ns ns1", "", 1)), func(b *testing.B) {
					c := newFakeCluster(b, nameservices, map[string]int{"healthy": 2, "black-holed": 3}[state])
					for _, node := range c.nodes {
						node.silent = node.status.Node == "nn3"
					}
					for b.Loop() {
						var stdout, stderr strings.Builder
						if Run(b.Context(), c.env("", &stdout, &stderr), strings.Fields(command)); stderr.Len() > 0 {
							b.Fatal(stderr.String())
						}
					}
				})
			}
		}
	}
}

// BenchmarkEndpoints times a controller's HTTP side with a full history. It answers from
// memory and for its own node, so neither dead hosts nor other nameservices enter into it.
func BenchmarkEndpoints(b *testing.B) {
	node := newFakeCluster(b, 1, 2).nodes["ns1.nn1"]
	node.status.SteppedAt = time.Now().Add(time.Hour) // Its loop is never to look stuck.
	for range history.MaxEntries {
		node.history = append(node.history, status.Entry{Time: time.Now(),
			Result: failover.Promoted, Reason: node.status.Reason, Phases: make([]failover.Phase, 6)})
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	go web.Serve(ctx, listener, node, web.Protection{}, slog.New(slog.DiscardHandler)) //nolint:errcheck // The requests would fail.
	for _, path := range []string{"", "status", "history", "metrics", "active", "healthz"} {
		b.Run("GET /"+path, func(b *testing.B) {
			for b.Loop() {
				response, err := http.Get("http://" + listener.Addr().String() + "/" + path)
				if err != nil {
					b.Fatal(err)
				}
				_, err = io.Copy(io.Discard, response.Body)
				if response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
					b.Fatal(response.Status, err)
				}
			}
		})
	}
}
