//go:build integration

package kerberos_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/kerberos"
	"zkfc/internal/hadoop/kerberos/kerberostest"
	"zkfc/internal/testkit"
	"zkfc/internal/testkit/proc"
	"zkfc/internal/wait"
	"zkfc/lab/hadoop"
	"zkfc/lab/kdc"
)

// realm is a real KDC and one of our servers, nn/localhost.
type realm struct {
	*kdc.KDC
	config                *kerberos.Config
	serverKeytab, address string
}

func newRealm(t *testing.T, options kdc.Options) realm {
	r := realm{KDC: must(kdc.New(t.TempDir(), options))(t)}
	t.Cleanup(r.Stop)
	r.config = must(kerberos.LoadConfig(r.ConfPath))(t)
	r.serverKeytab = must(r.Keytab("nn.keytab", "nn/localhost"))(t)
	login := must(kerberos.FromKeytab(r.config, "nn/localhost", r.serverKeytab))(t)
	everyProtection := []kerberos.Protection{kerberos.Authentication, kerberos.Integrity, kerberos.Privacy}
	server := ipc.NewServer(ipc.ServerOptions{Auth: must(login.ServerAuth(everyProtection))(t)})
	server.Register("test", ipc.Methods{"who": func(_ context.Context, caller ipc.Caller, _ []byte) ([]byte, error) {
		return []byte(caller.Principal), nil
	}})
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	r.address = listener.Addr().String()
	return r
}

func (r realm) login(t *testing.T, name string) *kerberos.Login {
	return must(kerberos.FromKeytab(r.config, name, must(r.Keytab(name+".keytab", name))(t)))(t)
}

// call uses a new connection. The server's address is a number, so that _HOST
// has to be found in the hosts file.
func (r realm) call(ctx context.Context, login *kerberos.Login) error {
	auth := login.ClientAuth(kerberos.ClientOptions{ServerPrincipal: r.Principal("nn/_HOST"), Protection: []kerberos.Protection{kerberos.Privacy}})
	client := ipc.NewClient(r.address, "test", ipc.ClientOptions{Auth: auth})
	defer client.Close()
	who, err := client.Call(ctx, "who", nil)
	if err == nil && string(who) != login.Principal() {
		return fmt.Errorf("the server took %s for %s", login.Principal(), who)
	}
	return err
}

// awaitTickets waits until the login's two tickets both last past a time.
func awaitTickets(t *testing.T, login *kerberos.Login, past time.Time) {
	t.Helper()
	check(t, proc.WaitFor("tickets", proc.Patience, func() error {
		if all := login.Tickets(); len(all) != 2 || !all[0].Expires.After(past) || !all[1].Expires.After(past) {
			return fmt.Errorf("%v", all)
		}
		return nil
	}))
}

func TestPrefetchedTicketsOutlastTheKDC(t *testing.T) {
	r := newRealm(t, kdc.Options{})
	ready, unready := r.login(t, "alice"), r.login(t, "bob")
	r.Stop()
	wantError(t, ready.Check(t.Context()), "KDC")
	check(t, ready.Prefetch("nn/localhost"))
	check(t, r.Start())
	go ready.Run(t.Context(), slog.New(slog.DiscardHandler))
	awaitTickets(t, ready, time.Now())

	check(t, r.Freeze())
	go func() { _ = ready.Check(t.Context()) }() // A renewal that hangs.
	check(t, r.call(t.Context(), ready))
	ctx, cancel := wait.Timeout{Key: "some.key", Duration: 100 * time.Millisecond}.Context(t.Context())
	defer cancel()
	if err := r.call(ctx, unready); !ipc.IsConnectTimeout(err) || !strings.Contains(err.Error(), "some.key") {
		t.Errorf("without a ticket got %v", err)
	}
}

func TestRunRenewsTickets(t *testing.T) {
	t.Parallel()
	const life = 20 * time.Second
	login := newRealm(t, kdc.Options{TicketLife: life}).login(t, "alice")
	check(t, login.Prefetch("nn/localhost"))
	go login.Run(t.Context(), slog.New(slog.DiscardHandler))
	awaitTickets(t, login, time.Now())
	awaitTickets(t, login, time.Now().Add(life+time.Second))
}

func TestKeysRotateWithoutARestart(t *testing.T) {
	t.Parallel()
	r := newRealm(t, kdc.Options{})
	keytab := must(r.Keytab("alice.keytab", "alice"))(t)
	login := must(kerberos.FromKeytab(r.config, "alice", keytab))(t)
	check(t, r.call(t.Context(), login))
	check(t, errors.Join(r.Rekey(keytab, "alice"), os.Remove(r.serverKeytab), r.Rekey(r.serverKeytab, "nn/localhost")))
	check(t, login.Check(t.Context()))
	wantError(t, r.call(t.Context(), login), "does not accept")
	check(t, proc.WaitFor("a ticket under the new key", proc.Patience, func() error { return r.call(t.Context(), login) }))
}

func TestOtherLogins(t *testing.T) {
	r := newRealm(t, kdc.Options{})
	check(t, r.call(t.Context(), must(kerberos.FromTicketCache(r.config, "FILE:"+must(r.Kinit("carol"))(t)))(t)))

	conf := t.TempDir() + "/krb5.conf"
	check(t, os.WriteFile(conf, []byte("[libdefaults]\npermitted_enctypes = aes256-cts-hmac-sha384-192\ninclude "+r.ConfPath), 0o644))
	r.config = must(kerberos.LoadConfig(conf))(t)
	login := r.login(t, "dave")
	check(t, r.call(t.Context(), login))
	issued := "ses=aes256-cts-hmac-sha384-192(20)}, " + r.Principal("dave") + " for " + r.Principal("nn/localhost")
	check(t, proc.WaitFor("a session key of type 20", proc.Patience, func() error {
		if log := r.Log(); !strings.Contains(log, issued) {
			return fmt.Errorf("the KDC logged:\n%s", log)
		}
		return nil
	}))

	auth := login.ClientAuth(kerberos.ClientOptions{ServerPrincipal: "nn/elsewhere"})
	_, err := ipc.NewClient(r.address, "test", ipc.ClientOptions{Auth: auth}).Connect(t.Context())
	wantError(t, err, "the server is nn/localhost")
}

func TestUserOfATrustedRealm(t *testing.T) {
	cluster, corporate := newRealm(t, kdc.Options{}), must(kdc.New(t.TempDir(), kdc.Options{Realm: "CORP.TEST"}))(t)
	t.Cleanup(corporate.Stop)
	config, cache := must(kerberos.LoadConfig(cluster.ConfPath+":"+corporate.ConfPath))(t), must(corporate.Kinit("erin"))(t)
	login := must(kerberos.FromTicketCache(config, cache))(t)
	wantError(t, cluster.call(t.Context(), login), "krbtgt/ZKFC.TEST@CORP.TEST")
	check(t, cluster.Trust(corporate))
	check(t, cluster.call(t.Context(), login))
}

const shortNameProgram = `
import org.apache.hadoop.security.authentication.util.KerberosName;

public class ShortNames {
  public static void main(String[] args) {
    KerberosName.setRules(args[0]);
    for (int i = 1; i < args.length; i++) {
      String user = "";
      try {
        user = new KerberosName(args[i]).getShortName();
      } catch (Exception refused) {
      }
      System.out.println(user);
    }
  }
}`

func TestShortNamesAreHadoops(t *testing.T) {
	conf := t.TempDir() + "/krb5.conf"
	check(t, os.WriteFile(conf, []byte("[libdefaults]\ndefault_realm = "+kerberostest.Realm+"\n"), 0o644))
	args, want := []string{kerberostest.SiteRules}, ""
	for name, user := range kerberostest.ShortNames {
		args, want = append(args, name), want+user+"\n"
	}
	dist := must(must(hadoop.Fetch(""))(t).Compile("ShortNames", shortNameProgram))(t)
	if got := must(dist.WithFlags("-Djava.security.krb5.conf="+conf).Command("", "ShortNames", args...).Output())(t); string(got) != want {
		t.Errorf("for %q Hadoop gives %q, not %q", args[1:], got, want)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

var check = testkit.Must

var wantError = testkit.WantError
