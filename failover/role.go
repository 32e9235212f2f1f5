package failover

// role is what a controller is doing. Each Step calls heed, review and advance in turn.
// Each returns the role to go on with, which is mostly the same one.
type role interface {
	// heed acts on the news that answers a call of this role. It runs even while a
	// step-down has interrupted the role, since no answer comes twice.
	heed(*Machine) role
	// review gives the role up if it has lost its point.
	review(*Machine) role
	// advance starts the role's next piece of work, and says what it is waiting for.
	advance(*Machine) move
	// stance says what the role needs from the small machines.
	stance() stance
}

// become is the only place where the role changes.
func (m *Machine) become(next role) { m.role = next }

// move is the result of advance.
type move struct {
	next   role
	reason Reason
	atOnce bool // The next role advances in this same Step, and gives the reason.
}

// rest ends the Step in that role.
func rest(in role, why Reason) move { return move{next: in, reason: why} }

// goOn hands over to a role that starts its work in this same Step.
func goOn(next role) move { return move{next: next, atOnce: true} }

// stance is all that the small machines know of the role.
type stance struct {
	// term is the one that is held or bid for. It is nil if there is none.
	term *term
	// bid is the effort to win that term, until the role moves on to using it.
	bid *bid
	// leased is the held term whose lease is renewed. It differs from term during a bid:
	// it is then the term that the bid is to replace, or nil.
	leased *term
	// use is what the NameNode does under that lease.
	use leaseUse
	// willPromote says that a transitionToActive is yet to be sent in this term.
	willPromote bool
	// doomed says that the NameNode is to be killed, and must not be resumed.
	doomed bool
}

// leaseUse is what a lease is needed for. Any use calls for the guard.
type leaseUse int

const (
	unused          leaseUse = iota // The NameNode does not run on it yet.
	forPromotion                    // The transitionToActive has not been seen to land.
	forConfirmation                 // It has landed, and the replay is being checked.
	forService
)

// uses reports that the newest term is held and put to that use, with no bid under way to replace it.
func (s stance) uses(use leaseUse) bool { return s.term == s.leased && s.use == use }

// withoutTerm is the role of a controller that has no term, which depends on its NameNode alone.
func (f *facts) withoutTerm() role {
	if f.nn.mayBeActive() {
		return &activeWithoutTerm{}
	}
	return &standby{}
}
