package netsvc

import (
	"context"
	"fmt"
	"os"
	"os/user"
	"path/filepath"

	"github.com/beevik/ntp"
)

// NTP is a chronyd that serves this machine's clock and never adjusts it.
type NTP struct{ server }

// StartNTP starts a server and waits until it gives usable time.
func StartNTP(ctx context.Context, opts Options) (*NTP, error) {
	if err := opts.prepare(); err != nil {
		return nil, err
	}
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	family := "-4" // Otherwise it would also bind the other family's wildcard.
	if opts.Addr.Addr().Is6() {
		family = "-6"
	}
	conf := filepath.Join(opts.Dir, "chrony.conf")
	text := fmt.Sprintf("local stratum 3\nallow\nbindaddress %s\nport %d\ncmdport 0\nbindcmdaddress /\npidfile %s\n",
		opts.Addr.Addr(), opts.Addr.Port(), pidFile(opts))
	if err := os.WriteFile(conf, []byte(text), 0o644); err != nil {
		return nil, err
	}
	n := &NTP{}
	n.opts, n.program, n.debian = opts, "chronyd", "chrony"
	n.args = []string{family, "-d", "-x", "-U", "-u", me.Username, "-f", conf}
	n.probe = func() error {
		reply, err := ntp.QueryWithOptions(n.Addr(), ntp.QueryOptions{Timeout: probeTimeout})
		if err != nil {
			return err
		}
		return reply.Validate()
	}
	if err := n.Start(ctx); err != nil {
		return nil, err
	}
	return n, nil
}

// Start starts a stopped server again and waits until it answers.
func (n *NTP) Start(ctx context.Context) error {
	_ = os.Remove(pidFile(n.opts)) // chronyd refuses to start if a stale pid has been reused.
	return n.server.Start(ctx)
}

func pidFile(opts Options) string { return filepath.Join(opts.Dir, "chronyd.pid") }
