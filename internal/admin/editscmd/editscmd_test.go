package editscmd

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"zkfc/sharededits/editstest"
)

func TestFromDamageToRepair(t *testing.T) {
	shared, local := editstest.NewDir(t), editstest.NewDir(t)
	local.Finalized(1, 10)
	shared.WriteAt(shared.Finalized(1, 10), 200, []byte{9})
	shared.InProgress(11, 12)
	for _, step := range []struct {
		args []string
		code int
		says string
	}{
		{[]string{"list", shared.Root}, 0, "11     open"},
		{[]string{"list", "--json", shared.Path("")}, 0, `"inProgress": true`},
		{[]string{"verify", shared.Root}, ExitProblems, "offset 181, txids 4-10"},
		{[]string{"verify", "--json", shared.Root}, ExitProblems, `"code": "edits_damaged"`},
		{[]string{"verify", t.TempDir()}, ExitFailed, "mounted"},
		{[]string{"verify"}, ExitFailed, "name one edits directory"},
		{[]string{"verify", "--nonsense", shared.Root}, ExitFailed, "nonsense"},
		{[]string{"repair", shared.Root}, ExitFailed, "--from"},
		{[]string{"repair", shared.Root, "--from", editstest.NewDir(t).Root}, ExitProblems, "nothing was changed"},
		{[]string{"repair", shared.Root, "--from", local.Root}, 0, "the original is"},
		{[]string{"verify", shared.Root}, 0, "2 segments, 12 transactions intact, last txid 12, 0 problems"},
	} {
		var out strings.Builder
		cmd := Command()
		cmd.SetArgs(step.args)
		cmd.SetOut(&out)
		cmd.SetErr(io.Discard)
		exit := &ExitError{Err: errors.New("")}
		if err := cmd.Execute(); err != nil && !errors.As(err, &exit) {
			t.Fatalf("%v: no exit code in %v", step.args, err)
		}
		if exit.Code != step.code || !strings.Contains(out.String()+exit.Error(), step.says) {
			t.Errorf("%v: exit %d (%v), want %d and %q in:\n%s", step.args, exit.Code, exit, step.code, step.says, &out)
		}
		if len(step.args) > 1 && step.args[1] == "--json" && !json.Valid([]byte(out.String())) {
			t.Errorf("%v: not JSON:\n%s", step.args, &out)
		}
	}
}
