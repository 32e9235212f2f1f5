package web

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/bcrypt"

	"zkfc/failover"
	"zkfc/internal/status"
)

type fixed struct {
	status  status.Status
	history []status.Entry
}

func (f fixed) Status() status.Status   { return f.status }
func (f fixed) History() []status.Entry { return f.history }

// soon keeps a fixture's loop from looking stuck, however slowly the test runs.
var soon = time.Now().Add(time.Hour)

func request(source Source, method, path string) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	newHandler(source).ServeHTTP(recorder, httptest.NewRequest(method, path, nil))
	return recorder
}

func TestProbes(t *testing.T) {
	longAgo := time.Now().Add(-time.Minute)
	for name, c := range map[string]struct {
		status          status.Status
		active, healthz int
	}{
		"serving":             {status.Status{SteppedAt: soon, Serving: true}, 200, 200},
		"standby":             {status.Status{SteppedAt: soon, Ready: true}, 503, 200},
		"active with no term": {status.Status{SteppedAt: soon, NameNode: status.NameNode{Role: failover.Active}}, 503, 200},
		"stuck while serving": {status.Status{SteppedAt: longAgo, Serving: true}, 503, 503},
		"just started":        {status.Status{StartedAt: soon}, 503, 200},
		"never turned":        {status.Status{StartedAt: longAgo}, 503, 503},
	} {
		for path, want := range map[string]int{"/active": c.active, "/healthz": c.healthz} {
			if got := request(fixed{status: c.status}, "GET", path); got.Code != want {
				t.Errorf("%s: %s answers %d %q, want %d", name, path, got.Code, got.Body, want)
			}
		}
	}
}

func TestEveryPathOnlyReads(t *testing.T) {
	source := fixed{status: fullStatus()}
	for path, contentType := range map[string]string{
		"/": "text/html", "/page.js": "text/javascript", "/page.css": "text/css", "/icon.svg": "image/svg+xml",
		"/status": "application/json", "/history": "application/json",
		"/metrics": "text/plain", "/active": "text/plain", "/healthz": "text/plain",
	} {
		for method, want := range map[string]int{"GET": 200, "HEAD": 200, "POST": 405, "PUT": 405, "DELETE": 405} {
			got := request(source, method, path)
			if got.Code != want || want == 200 && !strings.HasPrefix(got.Header().Get("Content-Type"), contentType) {
				t.Errorf("%s %s answers %d as %q", method, path, got.Code, got.Header().Get("Content-Type"))
			}
			if !strings.HasPrefix(got.Header().Get("Content-Security-Policy"), "default-src 'none'") {
				t.Errorf("%s %s has no policy", method, path)
			}
		}
	}
	if got := request(source, "GET", "/page/"); got.Code != 404 {
		t.Errorf("an unknown path answers %d", got.Code)
	}
}

func TestJSON(t *testing.T) {
	want := fullStatus()
	source := fixed{want, []status.Entry{*want.LastTakeover}}
	var got fixed
	for path, into := range map[string]any{"/status": &got.status, "/history": &got.history} {
		if err := json.Unmarshal(request(source, "GET", path).Body.Bytes(), into); err != nil {
			t.Fatal(path, err)
		}
	}
	if diff := cmp.Diff(source, got, cmp.AllowUnexported(fixed{})); diff != "" {
		t.Error(diff)
	}
	if got := request(fixed{}, "GET", "/history").Body.String(); got != "[]\n" {
		t.Errorf("an empty history is %q", got)
	}
}

func writeFile(t *testing.T, path string, data []byte) string {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// securedConfig asks for TLS and the password "secret" of "alice".
func securedConfig(t *testing.T) (path string, roots *x509.CertPool) {
	lender := httptest.NewTLSServer(nil) // For its certificate, which is valid on loopback.
	lender.Close()
	dir := t.TempDir()
	key := must(x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey))
	writeFile(t, filepath.Join(dir, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	writeFile(t, filepath.Join(dir, "cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))
	roots = x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	return writeFile(t, filepath.Join(dir, "web.yml"), fmt.Appendf(nil,
		"tls_server_config: {cert_file: cert.pem, key_file: key.pem}\nbasic_auth_users: {alice: %q}\n",
		must(bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)))), roots
}

func TestServeWithTLSAndPassword(t *testing.T) {
	config, roots := securedConfig(t)
	protection := must(LoadProtection(config))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() {
		done <- Serve(ctx, listener, fixed{status: fullStatus()}, protection, slog.New(slog.DiscardHandler))
	}()

	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	for prefix, want := range map[string]int{"https://alice:secret@": 200, "https://alice:wrong@": 401, "https://": 401, "http://": 400} {
		response, err := client.Get(prefix + listener.Addr().String() + "/status")
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != want || strings.Contains(string(body), "nn1") != (want == 200) {
			t.Errorf("%s answers %d %.40q, want %d", prefix, response.StatusCode, body, want)
		}
	}
	cancel()
	if err := <-done; err != nil {
		t.Errorf("Serve ended with %v", err)
	}
}

func TestBadWebConfig(t *testing.T) {
	if _, err := LoadProtection(""); err != nil {
		t.Errorf("no file: %v", err)
	}
	dir := t.TempDir()
	for cause, path := range map[string]string{
		"no such file": filepath.Join(dir, "absent.yml"),
		"basic_users":  writeFile(t, filepath.Join(dir, "key.yml"), []byte("basic_users: {}")),
		"gone.pem":     writeFile(t, filepath.Join(dir, "cert.yml"), []byte("tls_server_config: {cert_file: gone.pem, key_file: gone.pem}")),
	} {
		if _, err := LoadProtection(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), cause) {
			t.Errorf("LoadProtection gives %v; want %s and %q named", err, path, cause)
		}
	}
}

// logged is a log whose lines can be waited for.
type logged chan string

func (l logged) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestServeWaitsOutAFileThatIsBeingEdited(t *testing.T) {
	for name, meanwhile := range map[string]string{"empty": "", "cut short": "tls_server_config: {cert_f"} {
		t.Run(name, func(t *testing.T) {
			config, roots := securedConfig(t)
			protection, whole := must(LoadProtection(config)), must(os.ReadFile(config))
			writeFile(t, config, []byte(meanwhile))
			listener, log := must(net.Listen("tcp", "127.0.0.1:0")), make(logged, 16)
			go Serve(t.Context(), listener, fixed{status: fullStatus()}, protection, slog.New(slog.NewTextHandler(log, nil))) //nolint:errcheck // The request shows whether it serves.
			if line := <-log; !strings.Contains(line, "is mended") {
				t.Fatalf("it did not wait: %s", line)
			}
			writeFile(t, config, whole)
			client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
			response, err := client.Get("https://alice:secret@" + listener.Addr().String() + "/status")
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			if response.StatusCode != http.StatusOK {
				t.Errorf("the mended file gives %s", response.Status)
			}
		})
	}
}
