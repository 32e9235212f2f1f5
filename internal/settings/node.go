package settings

import (
	"fmt"
	"math"
	"strings"
	"time"

	"zkfc/internal/hadoop/conf"
	"zkfc/internal/resolve"
)

const (
	defaultRPCPort  = 8020
	defaultHTTPPort = 8018
)

// Node is one NameNode with its controller.
type Node struct {
	Nameservice *Nameservice
	ID          string

	RPC      Address // For clients.
	Service  Address // For transitions, fencing and the znodes.
	Lifeline Address // Zero unless configured; see HealthAddress.
	ZKFC     Address // The controller's RPC.
	HTTP     Address // Where others reach the controller's /status.
	WebURL   string  // The NameNode's web server, as scheme://host:port.

	Principal    string // Of the NameNode and its controller; may hold _HOST.
	Priority     int
	NeverPromote bool

	// Config is this node's view: its suffixed values stand under the plain keys.
	Config *conf.Config
}

// HealthAddress is where health probes go.
func (n *Node) HealthAddress() Address {
	if n.Lifeline.IsZero() {
		return n.Service
	}
	return n.Lifeline
}

// viewFor gives the plain keys the values that are suffixed for one node.
func viewFor(config *conf.Config, nameservice, node string) *conf.Config {
	view := config.View()
	for k, id := range map[*Key]string{keyNameserviceID: nameservice, keyNodeID: node} {
		view.Set(k.Name, conf.Value{Key: k.Name, Text: id, Source: "the node's identity"})
	}
	suffixes := []string{"." + nameservice + "." + node, "." + nameservice}
	for _, k := range table {
		for _, suffix := range suffixes[PerNode-k.Scope:] {
			if v := view.Get(k.Name + suffix); v.IsSet {
				view.Set(k.Name, v)
				break
			}
		}
	}
	return view
}

// node leaves r reading the node's view.
func (r *reader) node(ns *Nameservice, id string) *Node {
	r.config = viewFor(ns.Cluster.Config, ns.ID, id)
	own := func(k *Key) conf.Value { return r.config.Get(k.Name + "." + ns.ID + "." + id) }
	n := &Node{
		Nameservice:  ns,
		ID:           id,
		Config:       r.config,
		RPC:          r.address(own(keyRPCAddress), defaultRPCPort, resolve.ParseServer),
		Service:      r.address(own(keyServiceAddress), defaultRPCPort, resolve.ParseServer),
		Lifeline:     r.address(own(keyLifelineAddress), 0, resolve.ParseServer),
		Priority:     int(r.number(keyPriority, math.MinInt32, math.MaxInt32)),
		NeverPromote: r.flag(keyNeverPromote),
	}
	if ns.Cluster.Security.Kerberos {
		n.Principal = r.text(keyPrincipal)
	}
	if n.RPC.IsZero() {
		r.note(own(keyRPCAddress).Errorf("%s.%s lists %s, which needs a host:port", keyNodes.Name, ns.ID, id))
	}
	if n.Service.IsZero() {
		n.Service = n.RPC
	}
	n.ZKFC = Address{Host: n.Service.Host, Port: int(r.number(keyZKFCPort, 0, math.MaxUint16))}
	n.HTTP = r.httpAddress(n.Service.Host).ReachedAt(n.Service.Host)

	scheme, webKey, webPort := "http", keyWebAddress, 9870
	if r.choice(keyHTTPPolicy, "HTTP_ONLY", "HTTPS_ONLY", "HTTP_AND_HTTPS") == "HTTPS_ONLY" {
		scheme, webKey, webPort = "https", keySecureWebAddress, 9871
	}
	n.WebURL = scheme + "://" + r.address(r.value(webKey), webPort, resolve.ParseAddress).ReachedAt(n.RPC.Host).String()
	return n
}

func (r *reader) httpAddress(defaultHost string) Address {
	if r.text(keyHTTPAddress) == "" {
		return Address{Host: defaultHost, Port: defaultHTTPPort}
	}
	return r.address(r.value(keyHTTPAddress), defaultHTTPPort, resolve.ParseAddress)
}

// Fencing says how to fence a node.
type Fencing struct {
	Methods           conf.Value // Unparsed, and marked secret since commands carry passwords.
	Timeout           Timeout    // Of each method.
	SSHKeyFiles       []string
	SSHConnectTimeout Timeout
}

// Fencing returns the way to fence n. Methods may be unset.
func (n *Node) Fencing() (Fencing, error) {
	r := &reader{config: n.Config}
	f := Fencing{
		Methods:           r.value(keyFenceMethods),
		Timeout:           r.duration(keyFenceTimeout, time.Millisecond),
		SSHKeyFiles:       r.list(keySSHKeys),
		SSHConnectTimeout: r.limit(keySSHTimeout),
	}
	r.note(f.Methods.Err())
	return f, r.err()
}

// Shared returns the effective settings that all nodes of a nameservice should
// agree on, by key. It holds no secrets.
func (n *Node) Shared() map[string]string {
	values := map[string]string{}
	for _, k := range table {
		if k.traits&shared != 0 {
			words := strings.Join(strings.Fields(n.Config.Get(k.Name).Text), " ")
			values[k.Name] = strings.NewReplacer(" , ", ",", ", ", ",", " ,", ",").Replace(words)
		}
	}
	if journal, err := n.Journal(); err == nil && journal.Kind == FileJournal {
		values[keySharedEdits.Name] = "file://" + journal.Dir
	}
	for _, peer := range n.Nameservice.Nodes {
		suffix := "." + n.Nameservice.ID + "." + peer.ID
		values[keyRPCAddress.Name+suffix] = peer.RPC.String()
		values[keyServiceAddress.Name+suffix] = peer.Service.String()
		values[keyZKFCPort.Name+suffix] = fmt.Sprint(peer.ZKFC.Port)
	}
	return values
}
