package failover

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

// These bytes outlive a daemon and are read by other versions. A change here needs a new FormatVersion,
// unless it only adds a field that older readers may ignore.
func TestStoredFormats(t *testing.T) {
	expectFormat(t, Member{Node: "nn1", Instance: "i", Host: "h", Lease: time.Second, NameNode: Active, Term: "i-1",
		Claims: true, Ready: true, Priority: 2, SafeMode: true, Behind: true, Fencing: []string{"nn2"}, Segment: 7},
		`{"node":"nn1","instance":"i","host":"h","lease_ns":1000000000,"namenode":"active","term":"i-1",`+
			`"claims":true,"ready":true,"priority":2,"safe_mode":true,"behind":true,"fencing":["nn2"],"segment":7}`)
	expectFormat(t, TermRecord{Node: "nn1", ID: "i-1", Epoch: 5, Released: true, Cause: CauseExited, CrumbEpoch: 4, CrumbZxid: 9},
		`{"node":"nn1","id":"i-1","epoch":5,"released":true,"cause":"namenode-exited","crumb_epoch":4,"crumb_zxid":9}`)
	expectFormat(t, Slot{Epoch: 5, State: Guarded, Barred: 4, Settled: 3, Lease: time.Second, Promoting: true,
		Process: "p", Instance: "i", Counter: 9, Renewal: 8},
		`{"epoch":5,"state":"guarded","barred":4,"settled":3,"lease_ns":1000000000,"promoting":true,`+
			`"process":"p","instance":"i","counter":9,"renewal":8}`)
	expectFormat(t, Tenure{ID: "i-1", Epoch: 5, Witness: Stat{1, 2, 3, 4, 0}, LockZxid: 6, Crumb: Stat{7, 8, 9, 10, 0},
		Cause: CausePlanned, Lease: time.Second, Promoting: true, Since: 11},
		`{"id":"i-1","epoch":5,"witness":{"Version":1,"Czxid":2,"Mzxid":3,"Ctime":4,"Owner":0},"lock_zxid":6,`+
			`"crumb":{"Version":7,"Czxid":8,"Mzxid":9,"Ctime":10,"Owner":0},"cause":"planned","lease_ns":1000000000,"promoting":true,"since":11}`)
	expectFormat(t, []SlotState{Released, Guarded, Unguarded}, `["released","guarded","unguarded"]`)
}

func expectFormat[T any](t *testing.T, record T, body string) {
	t.Helper()
	want := `{"format":1,"record":` + body + `}`
	if got := string(Encode(record)); got != want {
		t.Errorf("stored as\n%s\nwant\n%s", got, want)
	}
	if got, err := Decode[T]([]byte(want)); err != nil || !reflect.DeepEqual(got, record) {
		t.Errorf("read back as %+v, %v; want %+v", got, err, record)
	}
}

func TestDecodeIgnoresNewFieldsAndRefusesTheRest(t *testing.T) {
	if slot, err := Decode[Slot]([]byte(`{"format":1,"record":{"epoch":3,"later":1}}`)); err != nil || slot.Epoch != 3 {
		t.Errorf("a new field gave %+v, %v", slot, err)
	}
	for data, want := range map[string]string{
		`{"format":2,"record":{}}`: "format 2",
		`{}`:                       "format 0",
		``:                         "not a zkfc record",
		`{"format":1,"rec`:         "not a zkfc record",
	} {
		if _, err := Decode[Slot]([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want an error with %q", data, err, want)
		}
	}
}
