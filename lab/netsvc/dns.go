package netsvc

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/miekg/dns"
)

// DNS is a dnsmasq that knows only the records given to it, forwards nothing,
// and answers "no such name" for the rest. It serves their reverse records too.
type DNS struct {
	server
	records    map[string]string // Guarded by server.mu, as is generation.
	generation int
}

// StartDNS starts a server with the given records, from name to IP address.
func StartDNS(ctx context.Context, opts Options, records map[string]string) (*DNS, error) {
	if err := opts.prepare(); err != nil {
		return nil, err
	}
	d := &DNS{records: map[string]string{}}
	maps.Copy(d.records, records)
	d.opts, d.program, d.debian, d.probe = opts, "dnsmasq", "dnsmasq-base", d.probeLocked
	d.args = []string{
		"--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--local=/#/",
		"--addn-hosts=" + d.hostsPath(), "--bind-interfaces",
		"--listen-address=" + opts.Addr.Addr().String(), fmt.Sprint("--port=", opts.Addr.Port()),
	}
	if err := d.writeLocked(); err != nil {
		return nil, err
	}
	if err := d.Start(ctx); err != nil {
		return nil, err
	}
	return d, nil
}

// Set adds or changes a record, and returns once a running server answers with it.
func (d *DNS) Set(ctx context.Context, name, ip string) error {
	return d.change(ctx, func() { d.records[name] = ip })
}

// Remove deletes a record, and returns once a running server denies it.
func (d *DNS) Remove(ctx context.Context, name string) error {
	return d.change(ctx, func() { delete(d.records, name) })
}

func (d *DNS) change(ctx context.Context, edit func()) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	edit()
	if err := d.writeLocked(); err != nil || !d.process.Running() {
		return err
	}
	if err := d.process.Signal(syscall.SIGHUP); err != nil {
		return err
	}
	return d.awaitLocked(ctx)
}

func (d *DNS) writeLocked() error {
	d.generation++
	var hosts strings.Builder
	for _, name := range slices.Sorted(maps.Keys(d.records)) {
		fmt.Fprintln(&hosts, d.records[name], name)
	}
	fmt.Fprintln(&hosts, "192.0.2.255", d.markerLocked())
	return os.WriteFile(d.hostsPath(), []byte(hosts.String()), 0o644)
}

// markerLocked is a name that only the latest records hold, to tell when they are loaded.
func (d *DNS) markerLocked() string { return fmt.Sprintf("generation-%d.netsvc.test", d.generation) }

func (d *DNS) probeLocked() error {
	client := dns.Client{Timeout: probeTimeout}
	reply, _, err := client.Exchange(new(dns.Msg).SetQuestion(dns.Fqdn(d.markerLocked()), dns.TypeA), d.Addr())
	if err == nil && len(reply.Answer) == 0 {
		return fmt.Errorf("it has not loaded %s", d.hostsPath())
	}
	return err
}

func (d *DNS) hostsPath() string { return filepath.Join(d.opts.Dir, "hosts") }
