// Package settings holds the table of every configuration key that zkfc and
// haadmin read, and turns the keys into typed, validated values.
//
// Values are validated in groups, when asked for, so that a slip in a key
// stops only the commands that need it. Only Cluster.Local resolves names.
package settings

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"zkfc/internal/hadoop/conf"
)

// Cluster is the configuration as any host sees it.
type Cluster struct {
	Config         *conf.Config
	NameserviceIDs []string
	Security       Security
	Timeouts       Timeouts
	// LookupEnv reads the environment that the configuration was loaded in.
	LookupEnv func(string) (string, bool)
}

// Timeouts are Hadoop's limits on calls. All are positive.
type Timeouts struct {
	CheckInterval Timeout // Between health probes.
	HealthRPC     Timeout // On one health probe.
	NewActive     Timeout // On transitionToActive and gracefulFailover.
	GracefulFence Timeout // On transitionToStandby.
	CLICheck      Timeout // On haadmin's queries.
	Connect       Timeout // On opening a connection.
}

// Nameservice is one namespace with its NameNodes.
type Nameservice struct {
	Cluster           *Cluster
	ID                string
	AutomaticFailover bool
	Nodes             []*Node // In the configured order.
}

// Load reads the configuration.
func Load(opts conf.Options) (*Cluster, error) {
	if opts.LookupEnv == nil {
		opts.LookupEnv = os.LookupEnv
	}
	config, err := conf.Load(opts, defaults())
	if err != nil {
		return nil, err
	}
	r := &reader{config: config}
	c := &Cluster{
		Config:         config,
		LookupEnv:      opts.LookupEnv,
		NameserviceIDs: r.ids(r.value(keyNameservices)),
		Security:       r.security(),
		Timeouts: Timeouts{
			CheckInterval: r.millis(keyCheckInterval, 1),
			HealthRPC:     r.limit(keyHealthTimeout),
			NewActive:     r.limit(keyNewActive),
			GracefulFence: r.limit(keyGracefulFence),
			CLICheck:      r.limit(keyCLICheck),
			Connect:       r.limit(keyConnect),
		},
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return c, nil
}

// Nameservices returns every nameservice that lists NameNodes. Those that are
// misconfigured are left out and named in the error, beside the good ones.
func (c *Cluster) Nameservices() ([]*Nameservice, error) {
	var all []*Nameservice
	var errs []error
	for _, id := range c.NameserviceIDs {
		if ns, err := c.Nameservice(id); err == nil {
			all = append(all, ns)
		} else if !errors.Is(err, ErrNotHA) || len(c.NameserviceIDs) == 1 {
			errs = append(errs, err)
		}
	}
	if len(all)+len(errs) == 0 {
		return nil, c.errNoNameservice()
	}
	return all, errors.Join(errs...)
}

// ErrNotHA marks a nameservice that lists no NameNodes.
var ErrNotHA = errors.New("HA is not enabled")

// Nameservice returns the nameservice id; "" stands for the only one.
func (c *Cluster) Nameservice(id string) (*Nameservice, error) {
	if id == "" {
		switch len(c.NameserviceIDs) {
		case 0:
			return nil, c.errNoNameservice()
		case 1:
			id = c.NameserviceIDs[0]
		default:
			return nil, fmt.Errorf("there are several nameservices (%s); choose one with -ns", strings.Join(c.NameserviceIDs, ", "))
		}
	}
	r := &reader{config: c.Config}
	listed := c.Config.Get(keyNodes.Name + "." + id)
	nodeIDs := r.ids(listed)
	switch {
	case r.err() != nil:
		return nil, r.err()
	case len(nodeIDs) == 0 && !slices.Contains(c.NameserviceIDs, id):
		return nil, r.value(keyNameservices).Errorf("there is no nameservice %q", id)
	case len(nodeIDs) == 0:
		return nil, listed.Errorf("%w for nameservice %s", ErrNotHA, id)
	}
	ns := &Nameservice{Cluster: c, ID: id}
	for _, nodeID := range nodeIDs {
		ns.Nodes = append(ns.Nodes, r.node(ns, nodeID))
	}
	ns.AutomaticFailover = r.flag(keyAutomatic)
	if err := r.err(); err != nil {
		return nil, err
	}
	return ns, nil
}

func (c *Cluster) errNoNameservice() error {
	files := c.Config.Files()
	hint := "name an HA nameservice in hdfs-site.xml; read " + strings.Join(files, ", ")
	if len(files) == 0 {
		hint = "no configuration was found; point HADOOP_CONF_DIR or --config at the directory with hdfs-site.xml"
	}
	return c.Config.Get(keyNameservices.Name).Errorf("%s", hint)
}

// Node returns the NameNode id.
func (ns *Nameservice) Node(id string) (*Node, error) {
	var ids []string
	for _, n := range ns.Nodes {
		if n.ID == id {
			return n, nil
		}
		ids = append(ids, n.ID)
	}
	return nil, fmt.Errorf("nameservice %s has no NameNode %q; its ids are %s", ns.ID, id, strings.Join(ids, ", "))
}

// ids reads a list of nameservice or NameNode ids, without repeats.
func (r *reader) ids(v conf.Value) []string {
	var ids []string
	for _, id := range r.items(v) {
		switch {
		case strings.Contains(id, ";"):
			r.note(v.Errorf("%w", errSemicolon))
		case strings.ContainsAny(id, ":/"):
			r.note(v.Errorf("%q is an address, but short ids belong here; addresses go in %s.<nameservice>.<id>", id, keyRPCAddress.Name))
		case strings.ContainsAny(id, " \t"):
			r.note(v.Errorf("%q holds white space; separate the ids with commas", id))
		case !slices.Contains(ids, id):
			ids = append(ids, id)
		}
	}
	return ids
}
