package apache

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"zkfc/internal/hadoop/conf"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/hadoop/ipc"
)

// fakePair is two standby NameNodes for the faults that real ones cannot be
// made to show. Their transitions and the fencing script share one log.
type fakePair struct {
	options conf.Options
	log     string
}

// startPair calls intercept, with "id method", before each call succeeds.
func startPair(t *testing.T, intercept func(ctx context.Context, call string) error) *fakePair {
	p := &fakePair{log: filepath.Join(t.TempDir(), "log")}
	p.options = conf.Options{LookupEnv: func(string) (string, bool) { return "", false }, Defines: []conf.Define{
		{Key: "dfs.nameservices", Value: "ns"},
		{Key: "dfs.ha.namenodes.ns", Value: "nn1,nn2"},
		{Key: "dfs.ha.fencing.methods", Value: "shell(echo fence $dfs_ha_namenode_id >> " + p.log + ")"},
	}}
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { log.Close() })
	for _, id := range []string{"nn1", "nn2"} {
		methods := ipc.Methods{}
		const standbyAndReady = "\x08\x02\x10\x01"
		for method, reply := range map[string]string{"getServiceStatus": standbyAndReady, "monitorHealth": "", "transitionToActive": "", "transitionToStandby": ""} {
			methods[method] = func(ctx context.Context, _ ipc.Caller, _ []byte) ([]byte, error) {
				if role, ok := strings.CutPrefix(method, "transitionTo"); ok {
					fmt.Fprintln(log, role, id)
				}
				return []byte(reply), intercept(ctx, id+" "+method)
			}
		}
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		server := ipc.NewServer(ipc.ServerOptions{})
		server.Register(ha.ServiceProtocol, methods)
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(func() { server.Close() })
		p.options.Defines = append(p.options.Defines, conf.Define{Key: "dfs.namenode.rpc-address.ns." + id, Value: listener.Addr().String()})
	}
	return p
}

func (p *fakePair) run(t *testing.T, stdin, args string) (code int, output, events string) {
	var out strings.Builder
	code = Run(t.Context(), Env{Stdin: strings.NewReader(stdin), Stdout: &out, Stderr: &out, Config: p.options}, strings.Fields(args))
	log, err := os.ReadFile(p.log)
	if err != nil {
		t.Fatal(err)
	}
	return code, out.String(), strings.ReplaceAll(strings.TrimSpace(string(log)), "\n", ", ")
}

func TestCommands(t *testing.T) {
	for _, c := range []struct {
		name, args, stdin, failing string
		exit                       int
		output, events             string
	}{
		{name: "a clean failover fences nobody", args: "-failover nn1 nn2", output: "successful", events: "Standby nn1, Active nn2"},
		{name: "the successor is never fenced", args: "-failover --forcefence nn1 nn2", events: "Standby nn1, fence nn1, Active nn2"},
		{name: "a stubborn active is fenced", args: "-failover nn1 nn2", failing: "nn1 transitionToStandby", events: "Standby nn1, fence nn1, Active nn2"},
		{
			name: "a failed promotion is fenced and rolled back", args: "-failover nn1 nn2", failing: "nn2 transitionToActive",
			exit: 255, output: "nn1 is active again", events: "Standby nn1, Active nn2, Standby nn2, fence nn2, Active nn1",
		},
		{
			name: "a fenced node is not failed back to", args: "-failover --forcefence nn1 nn2", failing: "nn2 transitionToActive",
			exit: 255, output: "Failover failed: ", events: "Standby nn1, fence nn1, Active nn2",
		},
		{name: "an unhealthy successor", args: "-failover nn1 nn2", failing: "nn2 monitorHealth", exit: 255, output: "nn2 is not healthy"},
		{name: "a failed health check", args: "-checkHealth nn1", failing: "nn1 monitorHealth", exit: 255, output: "Health check failed: disk full"},
		{name: "end of input answers no", args: "-transitionToStandby --forcemanual nn1", stdin: "perhaps\n", exit: 255, output: "Aborted"},
		{name: "the question is repeated", args: "-transitionToStandby --forcemanual nn1", stdin: "\ny\r\n", events: "Standby nn1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := startPair(t, func(_ context.Context, call string) error {
				if call == c.failing {
					return &ipc.RemoteError{Class: ha.ClassHealthCheckFailed, Message: "disk full"}
				}
				return nil
			})
			if code, output, events := p.run(t, c.stdin, c.args); code != c.exit || !strings.Contains(output, c.output) || events != c.events {
				t.Errorf("exit %d after %q; want %d after %q, and %q in:\n%s", code, events, c.exit, c.events, c.output, output)
			}
		})
	}
}

func TestAllNodesAreAskedAtOnce(t *testing.T) {
	first := make(chan struct{})
	askedSecond := sync.OnceFunc(func() { close(first) })
	p := startPair(t, func(ctx context.Context, call string) error {
		if call == "nn2 getServiceStatus" {
			askedSecond()
		}
		select {
		case <-first:
		case <-ctx.Done():
		}
		return nil
	})
	if code, output, _ := p.run(t, "", "-getAllServiceState"); code != 0 || strings.Count(output, " standby   \n") != 2 {
		t.Errorf("exit %d:\n%s", code, output)
	}
}

func TestTimeoutNamesItsKey(t *testing.T) {
	p := startPair(t, func(ctx context.Context, _ string) error { <-ctx.Done(); return nil })
	const key = "ha.failover-controller.cli-check.rpc-timeout.ms"
	p.options.Defines = append(p.options.Defines, conf.Define{Key: key, Value: "20"})
	if code, output, _ := p.run(t, "", "-getServiceState nn1"); code != 255 || !strings.HasPrefix(output, "Operation failed: ") || !strings.Contains(output, key) {
		t.Errorf("exit %d:\n%s", code, output)
	}
}

func TestClaims(t *testing.T) {
	for args, want := range map[string]bool{
		"": true, "-failover a b": true, "-help": true, "-bogus": true, "checkHealth nn1": true,
		"failover": false, "help": false, "status": false, "-h": false, "--version": false,
	} {
		if got := Claims(strings.Fields(args)); got != want {
			t.Errorf("%q: got %v", args, got)
		}
	}
}
