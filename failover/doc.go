// Package failover holds every decision of the controller, as one state machine
// without goroutines, sockets or clock reads. A driver feeds it [Event] values
// and carries out the [Action] values that come back. Equal inputs give equal
// outputs, which is what lets the simulator replay any run from a seed.
//
// # Where to start
//
// Read testdata/takeover.txt, which shows one takeover from event to action, and
// then [Machine.Step]. docs/architecture.md has the state diagram and a glossary.
// Numbers in brackets, such as [4], are the rules listed in docs/safety.md.
//
// # The three kinds of code
//
// Facts are what the controller knows. An event records itself there and can reach
// nothing else. Most files cover one subject: namenode.go, peers.go, heartbeat.go,
// zkwitness.go, slots.go.
//
// The role is what the controller is doing, and only the role decides who is active.
// There is one type for each, in the role_*.go files:
//
//	joining            making sure that it is the only controller of its NameNode
//	standby            waiting for the active's place to fall vacant
//	takingOver         winning a term for a standby NameNode
//	promoting          making that NameNode active
//	serving            keeping an active NameNode under its term
//	activeWithoutTerm  the NameNode may be active, and has no term
//	adopting           winning a term for such a NameNode
//	steppingDown       demoting or killing the NameNode
//
// Small machines do the standing work that a role asks for through its stance. They
// renew the lease (lease.go), talk to the guard (guardlink.go), track the one
// transitionToActive (promotion.go), and answer operators (requests.go).
//
// Errands (errands.go) are small machines that see neither facts nor role, only what
// they are handed. They see a planned failover through (planned.go, with catchup.go
// and ceding.go), bound the backlog (backlog.go) and repair the breadcrumb (crumbrepair.go).
//
// # Habits
//
//   - A function that answers a question changes nothing. Code that waits for a time
//     asks for it with wakeAt; timers.go does so for the facts that age.
//   - A Reason is for people. Code may ask whether there is one, never which it is.
//   - A function named ruleN… carries that rule. A test removes each by its name, and
//     demands that the simulator then finds two writers.
//   - invariants.go checks every step, and panics. The guard then restarts the daemon.
//
// # Making a change
//
// Write a transcript in testdata first; its README says how. New work that does not
// move the role is a small machine: a file with its state as a field of facts, a
// record method for each of its events, and a keep method listed in follow.
package failover
