// Package kdc runs a real MIT Kerberos KDC out of one directory, touching
// nothing of the machine's own Kerberos set-up.
package kdc

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"zkfc/internal/testkit/proc"
)

// DefaultRealm is the realm unless Options names another.
const DefaultRealm = "ZKFC.TEST"

// Options may be left zero.
type Options struct {
	Realm string
	// Address is the ip:port to serve on; by default a free port of 127.0.0.1.
	Address string
	// TicketLife is the longest that a ticket lasts; by default a day.
	TicketLife time.Duration
	// Prefix goes before the commands that use the network, krb5kdc and kinit,
	// to run them in another namespace. It must exec them, not fork.
	Prefix []string
}

// KDC is one realm. Its methods must not be called concurrently.
type KDC struct {
	Realm   string
	Address string
	// ConfPath is the krb5.conf, for KRB5_CONFIG and -Djava.security.krb5.conf.
	// As on Red Hat systems, part of it comes through includedir.
	ConfPath string

	dir     string
	prefix  []string
	process *proc.Process
}

// New creates a realm under dir and starts its KDC. The caller must Stop it.
func New(dir string, options Options) (*KDC, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	k := &KDC{
		Realm: cmp.Or(options.Realm, DefaultRealm), Address: options.Address,
		ConfPath: filepath.Join(dir, "krb5.conf"), dir: dir, prefix: options.Prefix,
	}
	if k.Address == "" {
		port, err := proc.FreePort()
		if err != nil {
			return nil, err
		}
		k.Address = fmt.Sprintf("127.0.0.1:%d", port)
	}
	if err := k.writeConfiguration(cmp.Or(options.TicketLife, 24*time.Hour)); err != nil {
		return nil, err
	}
	if err := k.run(nil, "kdb5_util", "create", "-s", "-r", k.Realm, "-P", rand.Text()); err != nil {
		return nil, err
	}
	if err := k.Start(); err != nil {
		return nil, err
	}
	return k, nil
}

// Env is what MIT's tools and our programs need in their environment.
func (k *KDC) Env() []string { return []string{"KRB5_CONFIG=" + k.ConfPath} }

// JavaOption is what a JVM needs on its command line.
func (k *KDC) JavaOption() string { return "-Djava.security.krb5.conf=" + k.ConfPath }

// Principal adds the realm to a name such as "nn/localhost".
func (k *KDC) Principal(name string) string { return name + "@" + k.Realm }

// Keytab creates the principals that do not exist yet, and returns the path of
// a keytab, file, that holds them all. Names carry no realm.
func (k *KDC) Keytab(file string, names ...string) (string, error) {
	path := filepath.Join(k.dir, file)
	for _, name := range names {
		if k.admin("getprinc", name) != nil {
			if err := k.admin("addprinc", "-randkey", "+requires_preauth", name); err != nil {
				return "", err
			}
		}
	}
	return path, k.admin(append([]string{"ktadd", "-norandkey", "-k", path}, names...)...)
}

// Rekey gives a principal new keys and adds them to the keytab at path.
func (k *KDC) Rekey(path, name string) error { return k.admin("ktadd", "-k", path, name) }

// Trust lets the users of another realm reach this realm's services.
func (k *KDC) Trust(users *KDC) error {
	shared := []string{"addprinc", "-pw", rand.Text(), users.Principal("krbtgt/" + k.Realm)}
	return errors.Join(k.admin(shared...), users.admin(shared...))
}

// Kinit creates the principal if need be, logs it in, and returns the path of
// its ticket cache, for KRB5CCNAME.
func (k *KDC) Kinit(name string) (string, error) {
	file := strings.ReplaceAll(name, "/", "_")
	keytab, err := k.Keytab(file+".kinit.keytab", name)
	if err != nil {
		return "", err
	}
	cache := filepath.Join(k.dir, file+".ccache")
	return cache, k.run(k.prefix, "kinit", "-k", "-t", keytab, "-c", "FILE:"+cache, name)
}

// Start starts a stopped KDC again, on the same address, and waits until it serves.
func (k *KDC) Start() error {
	if k.process.Running() {
		return nil
	}
	logPath := k.logPath()
	_ = os.Remove(logPath)
	cmd, err := k.command(k.prefix, "krb5kdc", "-n")
	if err != nil {
		return err
	}
	if k.process, err = proc.Start(cmd, logPath); err != nil {
		return err
	}
	// The log, unlike the port, can be seen from outside the KDC's namespace.
	err = k.process.WaitReady("the KDC on "+k.Address, func() error {
		if !strings.Contains(proc.Tail(logPath, 100), "commencing operation") {
			return errors.New("it has not begun to serve")
		}
		return nil
	})
	if err != nil {
		k.Stop()
	}
	return err
}

// Stop kills the KDC, so that clients are refused. The realm's data stays.
func (k *KDC) Stop() { k.process.Kill() }

// Freeze makes the running KDC silent, so that clients hang, until Stop.
func (k *KDC) Freeze() error { return k.process.Signal(syscall.SIGSTOP) }

func (k *KDC) admin(args ...string) error {
	return k.run(nil, "kadmin.local", append([]string{"-r", k.Realm, "-p", "lab"}, args...)...)
}

func (k *KDC) run(prefix []string, tool string, args ...string) error {
	cmd, err := k.command(prefix, tool, args...)
	if err != nil {
		return err
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", tool, err, output)
	}
	return nil
}

func (k *KDC) command(prefix []string, tool string, args ...string) (*exec.Cmd, error) {
	path, err := exec.LookPath(tool)
	if err != nil { // An ordinary user's PATH lacks sbin.
		if path, err = exec.LookPath("/usr/sbin/" + tool); err != nil {
			return nil, fmt.Errorf("%s is not installed (Debian: krb5-kdc, krb5-admin-server, krb5-user)", tool)
		}
	}
	line := append(append(append([]string{}, prefix...), path), args...)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Env = append(append(os.Environ(), k.Env()...), "KRB5_KDC_PROFILE="+filepath.Join(k.dir, "kdc.conf"))
	return cmd, nil
}

// Log returns the end of the KDC's log, which has a line for each ticket that it issued.
func (k *KDC) Log() string { return proc.Tail(k.logPath(), 100) }

func (k *KDC) logPath() string { return filepath.Join(k.dir, "kdc.log") }
