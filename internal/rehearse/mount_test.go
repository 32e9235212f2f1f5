package rehearse

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"zkfc/sharededits"
)

func TestAdviceForAHostThatCanBePaused(t *testing.T) {
	file := func(path, text string) fs.FS { return fstest.MapFS{path: {Data: []byte(text)}} }
	guest, metal := file("proc/cpuinfo", "flags\t: fpu hypervisor lahf_lm\n"), file("proc/cpuinfo", "flags\t: fpu vmx\n")
	v3, v4 := sharededits.MountInfo{Type: "nfs", Options: []string{"vers=3"}}, sharededits.MountInfo{Type: "nfs4"}
	fencing := func(methods, wait string) string {
		return XML(Property{"dfs.ha.fencing.methods", methods}, Property{"ha.fencing.wait-for-methods", wait})
	}
	for title, test := range map[string]struct {
		host     fs.FS
		mount    sharededits.MountInfo
		settings string
		warns    bool
	}{
		"a guest on NFSv4":              {guest, v4, "", true},
		"an Arm guest":                  {file("sys/class/dmi/id/product_name", "KVM Virtual Machine\n"), v4, "", true},
		"a guest on NFSv3":              {guest, v3, "", false},
		"a guest on a local disk":       {guest, sharededits.MountInfo{Type: "ext4"}, "", false},
		"bare metal":                    {metal, v4, "", false},
		"powered off first":             {guest, v4, fencing("shell(/opt/power-off)", "true"), false},
		"powered off too late":          {guest, v4, fencing("shell(/opt/power-off)", "false"), true},
		"waiting for nothing":           {guest, v4, fencing("shell(/bin/true)", "true"), true},
		"falling back on doing nothing": {guest, v4, fencing("shell(/opt/power-off)\nshell(/bin/true)", "true"), true},
	} {
		t.Run(title, func(t *testing.T) {
			var f Findings
			f.checkPause(test.host, test.mount, load(t, test.settings))
			if test.warns {
				want(t, f, Warning, CheckMount, "virtual machine")
			} else if len(f) > 0 {
				t.Errorf("got %+v", f)
			}
		})
	}
}
