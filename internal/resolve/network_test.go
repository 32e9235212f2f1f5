package resolve

import (
	"errors"
	"os"
	"testing"
	"testing/synctest"

	"zkfc/internal/kept/kepttest"
)

func TestAReplacementDialsANameThatHasLeftTheHostsFile(t *testing.T) {
	const host = "no..dns" // Malformed, so it is denied without a server.
	synctest.Test(t, func(t *testing.T) {
		guard, resolver := new(kepttest.Guard), (*Network)(nil)
		guard.Start(t, func() { resolver = newNetwork(t, "127.0.0.9 "+host) })
		must(resolver.LookupHost(t.Context(), host))

		guard.Start(t, func() { resolver = newNetwork(t, "") })
		if addrs, err := resolver.lookupOrRecall(t.Context(), host); err != nil || addrs[0].String() != "127.0.0.9" {
			t.Errorf("the replacement would dial %v, %v", addrs, err)
		}
		if _, err := resolver.LookupHost(t.Context(), host); !errors.Is(err, ErrNoSuchName) {
			t.Errorf("the DNS check must still see the denial, but gets %v", err)
		}
		if err := os.WriteFile(resolver.etc("hosts"), []byte("127.0.0.10 "+host), 0o600); err != nil {
			t.Fatal(err)
		}
		if addrs, err := resolver.lookupOrRecall(t.Context(), host); err != nil || addrs[0].String() != "127.0.0.10" {
			t.Errorf("after a move it would dial %v, %v", addrs, err)
		}
	})
}
