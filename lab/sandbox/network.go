package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"zkfc/internal/testkit/proc"
)

// gateway is the last byte of the sandbox's own address on each network, from
// which its connections to hosts come.
const gateway = 1

var networks atomic.Int32

// Network is a subnet whose hosts are routed through the sandbox, where one
// nftables table decides what is dropped.
type Network struct {
	id    int32
	local []int

	mu    sync.Mutex // Guards hosts and their blocked lists.
	hosts []*Host
}

// Host is a network and mount namespace with one address.
type Host struct {
	IP string

	network *Network
	link    string
	holder  *proc.Process // Keeps the namespaces alive.
	blocked []string
}

// NewNetwork makes a subnet on which the sandbox itself has Gateway and the
// addresses that end in local.
func NewNetwork(local ...int) (*Network, error) {
	if !Inside() {
		return nil, ErrOutside
	}
	n := &Network{id: networks.Add(1) % 256, local: append([]int{gateway}, local...)}
	return n, n.addresses("add")
}

func (n *Network) addresses(verb string) error {
	var script strings.Builder
	for _, last := range n.local {
		fmt.Fprintf(&script, "addr %s %s/32 dev lo\n", verb, n.IP(last))
	}
	return proc.Run(exec.Command("ip", "-batch", "-"), script.String()).Err
}

// IP is the subnet's address that ends in last.
func (n *Network) IP(last int) string { return fmt.Sprintf("10.77.%d.%d", n.id, last) }

// Gateway is where hosts see the sandbox's connections come from.
func (n *Network) Gateway() string { return n.IP(gateway) }

// AddHost makes a host whose address ends in last. It sees the mounts that the
// sandbox has now.
func (n *Network) AddHost(last int) (*Host, error) {
	holder, err := proc.Start(exec.Command("unshare", "--net", "--mount", "sleep", "infinity"), os.DevNull)
	if err != nil {
		return nil, err
	}
	h := &Host{IP: n.IP(last), network: n, link: fmt.Sprintf("lab%d-%d", n.id, last), holder: holder}
	n.mu.Lock()
	n.hosts = append(n.hosts, h)
	n.mu.Unlock()
	// Until unshare has become sleep, the namespaces may still be the sandbox's.
	if err := holder.WaitReady("a new namespace", func() error {
		if name, _ := proc.StatusField(holder.Pid(), "Name"); name != "sleep" {
			return fmt.Errorf("its holder is %q", name)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	script := strings.NewReplacer("LINK", h.link, "PID", strconv.Itoa(holder.Pid()), "HOST", h.IP, "GATEWAY", n.Gateway())
	if err := proc.Run(exec.Command("ip", "-batch", "-"), script.Replace(`link add LINK type veth peer name eth0 netns PID
link set LINK up
route add HOST/32 dev LINK src GATEWAY
`)).Err; err != nil {
		return nil, err
	}
	return h, proc.Run(h.Wrap(exec.Command("ip", "-batch", "-")), script.Replace(`link set lo up
link set eth0 up
addr add HOST/32 dev eth0
route add default via GATEWAY dev eth0 onlink
`)).Err
}

// Prefix is the words that make a command run on the host, under the same pid.
func (h *Host) Prefix() []string {
	return []string{"nsenter", "--target", strconv.Itoa(h.holder.Pid()), "--net", "--mount", "--"}
}

// Wrap returns a command that runs cmd's program, with its environment, on the host.
func (h *Host) Wrap(cmd *exec.Cmd) *exec.Cmd {
	argv := slices.Concat(h.Prefix(), []string{cmd.Path}, cmd.Args[1:])
	wrapped := exec.Command(argv[0], argv[1:]...)
	wrapped.Env = cmd.Env
	return wrapped
}

// Block silently drops every packet between the host and these addresses, and
// no others.
func (h *Host) Block(ips ...string) error {
	n := h.network
	n.mu.Lock()
	defer n.mu.Unlock()
	h.blocked = ips
	var rules strings.Builder
	for _, host := range n.hosts {
		for _, ip := range host.blocked {
			fmt.Fprintf(&rules, "ip saddr %[1]s ip daddr %[2]s drop\nip saddr %[2]s ip daddr %[1]s drop\n", host.IP, ip)
		}
	}
	return n.replaceTable(fmt.Sprintf(`table ip lab%[1]d {
chain arriving { type filter hook prerouting priority 0
%[2]s}
chain leaving { type filter hook output priority 0
%[2]s}
}
`, n.id, rules.String()))
}

// replaceTable swaps the rules in one transaction.
func (n *Network) replaceTable(table string) error {
	return proc.Run(exec.Command("nft", "-f", "-"), fmt.Sprintf("add table ip lab%[1]d\ndelete table ip lab%[1]d\n%s", n.id, table)).Err
}

// Close removes the hosts, whose processes must have ended, and the subnet.
func (n *Network) Close() {
	for _, h := range n.hosts {
		proc.Run(exec.Command("ip", "link", "delete", h.link), "")
		h.holder.Kill()
	}
	_ = n.replaceTable("")
	_ = n.addresses("del")
}
