package resolve

import (
	"slices"
	"strings"
	"testing"
)

func TestParseServers(t *testing.T) {
	got, err := ParseServers("key", []string{"a.test", "a.test:53", "10.0.0.1:5353", "::1", "[::2]", "[::3]:54"}, 53)
	if want := []string{"a.test:53", "10.0.0.1:5353", "[::1]:53", "[::2]:53", "[::3]:54"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{"", ":53", "a:", "a:0", "a:65536", "a:ntp", "a;b", "a b", "a:1;b:2", "${SERVER}", "udp://a"} {
		if _, err := ParseServers("key", []string{bad}, 53); err == nil || !strings.Contains(err.Error(), `key: "`+bad) {
			t.Errorf("%q: got %v", bad, err)
		}
	}
	if _, err := ParseServers("key", slices.Repeat([]string{"a"}, MaxServers+1), 53); err == nil {
		t.Error("too many servers were accepted")
	}
}
