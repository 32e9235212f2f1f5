package ntp

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func TestDiscover(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"": {"etc/chrony.conf": "include /etc/chrony.conf\nserver\nserver localhost\n"},
		"a.test:123 b.test:1123 c.test:123 d.test:123": {
			"etc/chrony/chrony.conf": "# server no.test\n! server no.test\n\tPool a.test iburst\r\nserver b.test port 1123\n" +
				"confdir /etc/chrony/conf.d\nsourcedir /missing /run/chrony-dhcp\n",
			"etc/chrony/conf.d/x.conf":     "peer c.test\nserver a.test",
			"run/chrony-dhcp/eth0.sources": "server d.test",
			"etc/ntp.conf":                 "server no.test",
		},
		"a.test:123 [2001:db8::1]:123": {
			"etc/chrony.conf": "refclock PHC /dev/ptp0",
			"etc/ntp.conf":    "server 127.127.1.0\nserver -4 a.test # old\nincludefile more.conf",
			"etc/more.conf":   "server 2001:db8::1",
		},
		"b.test:123 c.test:123": {
			"etc/systemd/timesyncd.conf":          "[Time]\nNTP=a.test\nFallbackNTP=no.test",
			"etc/systemd/timesyncd.conf.d/x.conf": "[Time]\nNTP=\nNTP = b.test c.test",
		},
		"f.test:123": {"etc/systemd/timesyncd.conf": "[Time]\n#NTP=no.test\nFallbackNTP=f.test"},
	} {
		root, tree := t.TempDir(), fstest.MapFS{}
		for path, text := range files {
			tree[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if err := os.CopyFS(root, tree); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(Discover(root), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
