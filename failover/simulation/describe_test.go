package simulation

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"zkfc/failover"
)

// description is an event or an action as a transcript shows it.
type description struct {
	text    string
	detail  string // Follows the text, and does not count as a change.
	routine bool   // It is shown only when it differs from the last of its kind.
	about   string // Keeps apart routine messages about different nodes.
	noise   bool   // It is never shown.
}

func describe(message any) description {
	name := reflect.TypeOf(message).Name()
	plain := description{text: name + fields(message)}
	switch m := message.(type) {
	case failover.Tick, failover.ZooKeeperSeen, failover.ProbePeer, failover.Fitness, failover.NameNodeStopped, failover.ProgressSeen:
		plain.noise = true
	case failover.Committed:
		return description{text: name + " " + outcomes[m.Outcome], noise: m.Outcome != failover.Refused}
	case failover.ReplayConfirmed:
		plain.text = name + " " + outcomes[m.Outcome]
	case failover.GuardAnswered:
		plain.noise = m.Problem == ""
	case failover.SlotsSynced:
		plain.noise, plain.routine = m.Problem == "", true
	case failover.NameNodeSeen, failover.PolicySeen, failover.ZooKeeperLost:
		plain.routine = true
	case failover.MeasureBacklog:
		plain.routine = true
	case failover.BacklogMeasured:
		plain.routine, plain.text, plain.detail = true, name+flag(!m.OK, "in vain"), fmt.Sprint(" written=", m.Written)
		plain.text += fmt.Sprint(" applied=", m.Applied)
	case failover.RepairBreadcrumb:
		plain.text = name
	case failover.PeerProbed:
		plain.routine, plain.about = true, m.Node
	case failover.Commit:
		return describeCommit(m)
	case failover.SyncSlots:
		if m.Write == nil {
			return description{text: name, noise: true}
		}
		return description{text: name + " " + describeSlot(*m.Write), routine: true}
	case failover.ArmGuard:
		text := name + describeTenure(m.Tenure) + flag(m.Lethal, "lethal")
		return description{text: text, detail: " until " + moment(m.Deadline), routine: true}
	case failover.GuardInherited:
		plain.text = name + describeTenure(m.Tenure) + flag(m.Lethal, "lethal") + flag(m.Suspended, "suspended")
	case failover.Report:
		plain.text = fmt.Sprintf("%s %s: %s", name, m.Transition.Result, m.Transition.Reason.Sentence)
	}
	return plain
}

var outcomes = map[failover.Outcome]string{failover.Unknown: "unknown", failover.Done: "done", failover.Refused: "refused"}

// Serial numbers and names that the simulator makes up would change with every extra message.
var unstableFields = []string{"Call", "Seq", "Request", "Process", "Term", "Asked", "Slots", "View", "End"}

// fields lists those of a message's fields that are set, so a new message needs no code here.
func fields(message any) string {
	var text strings.Builder
	for field, value := range reflect.ValueOf(message).Fields() {
		if slices.Contains(unstableFields, field.Name) {
			continue
		}
		name := strings.ToLower(field.Name)
		shown := fmt.Sprintf(" %s=%v", name, value)
		switch v := value.Interface().(type) {
		case failover.Outcome:
			text.WriteString(" " + outcomes[v])
			continue
		case bool:
			shown = " " + name
		case failover.Instant:
			shown = " " + name + "=" + moment(v)
		case failover.Reason:
			shown = " " + name + "=" + string(v.Code)
		case *failover.Member:
			shown = " controller-answers"
		}
		empty := value.Kind() == reflect.Slice && value.Len() == 0
		if !value.IsZero() && !empty {
			text.WriteString(shown)
		}
	}
	return text.String()
}

func describeCommit(commit failover.Commit) description {
	verbs := map[failover.OpKind]string{failover.Create: "create", failover.Set: "set", failover.Delete: "delete", failover.Check: "check"}
	names := strings.NewReplacer(failover.LockZnode, "lock", failover.CrumbZnode, "breadcrumb", "zkfc-", "")
	var ops []string
	heartbeat := false
	for _, op := range commit.Ops {
		text := verbs[op.Kind] + " " + names.Replace(op.Znode)
		if op.Term != nil && op.Kind == failover.Set {
			text += fmt.Sprintf(" epoch=%d%s%s", op.Term.Epoch, flag(op.Term.Released, "released"), flag(op.Version < 0, "blindly"))
		}
		ops, heartbeat = append(ops, text), heartbeat || op.Member != nil
	}
	if heartbeat {
		return description{text: "Heartbeat", noise: true}
	}
	return description{text: "Commit " + strings.Join(ops, ", "), routine: true}
}

func describeSlot(s failover.Slot) string {
	return fmt.Sprintf("%s epoch=%d barred=%d settled=%d%s", s.State, s.Epoch, s.Barred, s.Settled, flag(s.Promoting, "promoting"))
}

func describeTenure(t *failover.Tenure) string {
	if t == nil {
		return " no-term"
	}
	return fmt.Sprintf(" epoch=%d%s%s", t.Epoch, flag(t.Promoting, "promoting"), flag(t.Unconfirmed, "unconfirmed"))
}

func flag(set bool, word string) string {
	if set {
		return " " + word
	}
	return ""
}

// moment is an instant on the transcript's clock. A host's own starts at one hour.
func moment(at failover.Instant) string {
	return fmt.Sprintf("%06.3f", (time.Duration(at) - time.Hour - warmUp).Seconds())
}
