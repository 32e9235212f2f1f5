package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v2"

	"zkfc/internal/kept"
	"zkfc/internal/wait"
)

// awaitPause spaces the looks at a file that cannot be used.
const awaitPause = 250 * time.Millisecond

// Protection is an exporter-toolkit web configuration file. The zero value is plain HTTP for all.
//
// The toolkit reads the file for each request, and refuses all while it is broken. So no copy is
// kept: a replacement daemon runs without its HTTP side until the file is mended.
type Protection struct {
	file string
	tls  bool // Whether the file asked for TLS when the controller started.
}

// LoadProtection checks the file and the certificates that it names. The empty name is valid.
func LoadProtection(file string) (Protection, error) {
	if file == "" {
		return Protection{}, nil
	}
	tls, err := kept.FromDisk("web TLS", file, func() (bool, error) { return inspect(file) })
	if err != nil {
		return Protection{}, fmt.Errorf("web configuration %s: %w", file, err)
	}
	return Protection{file, tls}, nil
}

func inspect(file string) (tls bool, err error) {
	if err := toolkit.Validate(file); err != nil {
		return false, err
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return false, err
	}
	var config toolkit.Config
	err = yaml.Unmarshal(text, &config)
	return config.TLSConfig.IsEnabled(), err
}

// await returns once the file can be used, or ctx ends. The toolkit chooses between TLS and plain
// HTTP only once, so a file that is empty for a moment must not be the one that it sees.
func (p Protection) await(ctx context.Context, logger *slog.Logger) {
	for logged := false; p.file != "" && ctx.Err() == nil; logged = true {
		tls, err := inspect(p.file)
		if err == nil && p.tls && !tls {
			err = errors.New("it no longer asks for TLS; restart the controller if that is meant")
		}
		if err == nil {
			return
		}
		if !logged {
			logger.Warn("HTTP is not served until ha.http.web-config-file is mended", "file", p.file, "error", err)
		}
		wait.For(ctx, awaitPause, nil)
	}
}
