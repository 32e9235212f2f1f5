package web

import (
	"embed"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"zkfc/internal/status"
)

// stuckAfter is five times the longest rest of a working control loop.
const stuckAfter = 10 * time.Second

// The page may load its own files and ask its own controller, and no script of it can turn text into markup.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

//go:embed page
var page embed.FS

func newHandler(source Source) http.Handler {
	mux := http.NewServeMux() // Its GET patterns also take HEAD, and give 405 to all else.
	// A compressor would take more memory than many scrapes' text.
	mux.Handle("GET /metrics", promhttp.HandlerFor(newRegistry(source), promhttp.HandlerOpts{DisableCompression: true}))
	mux.HandleFunc("GET /status", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, source.Status()) })
	mux.HandleFunc("GET /history", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, append([]status.Entry{}, source.History()...)) // Never null.
	})
	mux.HandleFunc("GET /healthz", probe(source, func(status.Status) (bool, string) { return true, "ok" }))
	mux.HandleFunc("GET /active", probe(source, func(s status.Status) (bool, string) { return s.Serving, s.Reason.Sentence }))
	mux.HandleFunc("GET /{$}", pageFile("index.html", "text/html; charset=utf-8"))
	mux.HandleFunc("GET /page.css", pageFile("page.css", "text/css; charset=utf-8"))
	mux.HandleFunc("GET /page.js", pageFile("page.js", "text/javascript; charset=utf-8"))
	mux.HandleFunc("GET /icon.svg", pageFile("icon.svg", "image/svg+xml"))

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

// loopAge is how long ago the control loop last turned, or the daemon started if it never has.
func loopAge(s status.Status) time.Duration {
	if s.SteppedAt.IsZero() {
		return time.Since(s.StartedAt)
	}
	return time.Since(s.SteppedAt)
}

// probe answers 200 or 503 with one line. A stuck loop fails every probe, since its status is stale.
func probe(source Source, judge func(status.Status) (ok bool, why string)) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		report := source.Status()
		ok, why := judge(report)
		if age := loopAge(report); age > stuckAfter {
			ok, why = false, fmt.Sprintf("the control loop has not turned for %s", age.Round(time.Second))
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		if !ok {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprintln(w, why)
	}
}

func writeJSON(w http.ResponseWriter, value any) {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(text, '\n')) // The client has gone.
}

// pageFile names the type itself: guessing it would load the host's MIME tables.
func pageFile(name, contentType string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", contentType)
		http.ServeFileFS(w, r, page, "page/"+name)
	}
}
