package namenode

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"zkfc/internal/wait"
)

func TestJMXKeepsItsTLSConnection(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("get") == beanInfo+"::NameDirStatuses" && r.FormValue("user.name") == "a&b" {
			_, _ = io.WriteString(w, `{"beans":[{"NameDirStatuses":"{\"active\":{},\"failed\":{\"/shared\":\"EDITS\"}}"}]}`)
		}
	}))
	var connections atomic.Int32
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.StartTLS()
	defer server.Close()
	jmx := NewJMX(server.URL, JMXOptions{User: "a&b", TLS: server.Client().Transport.(*http.Transport).TLSClientConfig})
	defer jmx.Close()
	for range 3 {
		if dirs, err := jmx.NameDirStatuses(t.Context()); dirs.Failed["/shared"] != "EDITS" {
			t.Fatalf("got %+v, %v", dirs, err)
		}
	}
	if connections.Load() != 1 {
		t.Errorf("used %d connections", connections.Load())
	}
}

func TestJMXNeverTakesABadReplyForGoodNews(t *testing.T) {
	says := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
	}
	for want, handler := range map[string]http.HandlerFunc{
		"does not publish":  says(`{"beans":[]}`),
		"lacks its active":  says(`{"beans":[{"NameDirStatuses":"{}"}]}`),
		"invalid character": says("<html>"),
		"exceeds":           says(strings.Repeat(" ", MaxJMXReplyBytes+1)),
		"302":               func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/elsewhere", http.StatusFound) },
		"some.key":          func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"SPNEGO": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("WWW-Authenticate", "Negotiate")
			w.WriteHeader(http.StatusUnauthorized)
		},
	} {
		t.Run(want, func(t *testing.T) {
			server := httptest.NewServer(handler)
			defer server.Close()
			limit := wait.Timeout{Key: "some.key"}
			if want == limit.Key {
				limit.Duration = 20 * time.Millisecond
			}
			ctx, cancel := limit.Context(t.Context())
			defer cancel()
			if _, err := NewJMX(server.URL, JMXOptions{}).NameDirStatuses(ctx); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}
