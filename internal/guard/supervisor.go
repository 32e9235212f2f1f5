package guard

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
)

const (
	// startupSilence is how long a new daemon may take to connect.
	startupSilence = time.Minute
	// exitWait lets a killed daemon free its ports. Its exit may hang on a mount, so it is short.
	exitWait = 250 * time.Millisecond
	// The first restart is immediate. The pause then doubles, until a daemon lasts for steadyRun.
	minBackoff = 50 * time.Millisecond
	maxBackoff = 5 * time.Second
	steadyRun  = 10 * time.Second
	// crashCode is how the Go runtime exits after a panic.
	crashCode = 2
	// notifyBacklog is how many notifications may wait on a slow service manager.
	notifyBacklog = 16
)

var (
	forwardedSignals = []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP}
	// crashSignals would end a Go program, which is no way to ask a guard to stop. A real fault still does.
	crashSignals = []os.Signal{
		syscall.SIGQUIT, syscall.SIGILL, syscall.SIGTRAP, syscall.SIGABRT, syscall.SIGBUS,
		syscall.SIGFPE, syscall.SIGSEGV, syscall.SIGSTKFLT, syscall.SIGSYS,
	}
)

// run is one run of the daemon. Its channels are nil while there is nothing to wait for on them.
type run struct {
	child   *child
	in      <-chan message
	started <-chan struct{}
	ended   <-chan struct{}
	began   time.Time
	looping bool // It has called Alive or Ready, so it handles signals.
	goodbye bool
	hung    bool
}

// supervisor is the guard's main loop. Nothing in it waits on the daemon.
type supervisor struct {
	keeper   *keeper
	daemon   run // Zero between runs.
	silence  *patience
	restart  <-chan time.Time
	backoff  time.Duration
	restarts int
	cause    string
	kept     []byte
	stop     os.Signal // The request to stop, once there has been one.
	lastTry  bool      // The daemon was restarted only to hand over.
	notices  chan string
	exitCode *int
	failure  error // Why the first daemon could not be started.
}

func supervise() (int, error) {
	// First of all, since no daemon may ever get far enough. One that does meets any failure again.
	_, _ = SealAbandoned()

	s := &supervisor{silence: newPatience(), notices: make(chan string, notifyBacklog)}
	var err error
	if s.keeper, err = newKeeper(s.send); err != nil {
		return 1, err
	}
	signals := make(chan os.Signal, len(forwardedSignals)+1)
	for _, sig := range forwardedSignals {
		if sig != syscall.SIGHUP || !signal.Ignored(sig) { // Respect nohup.
			signal.Notify(signals, sig)
		}
	}
	signal.Notify(signals, syscall.SIGCONT)
	signal.Notify(make(chan os.Signal, 1), crashSignals...) // Not Ignore, which children would inherit.
	go func() {
		for notice := range s.notices {
			_, _ = systemd.SdNotify(false, notice)
		}
	}()
	defer s.keeper.leave()
	s.start()
	for s.exitCode == nil {
		s.step(signals)
	}
	return *s.exitCode, s.failure
}

func (s *supervisor) step(signals <-chan os.Signal) {
	select {
	case <-s.keeper.wake.C:
		s.keeper.enforce()
	case request, ok := <-s.daemon.in:
		if ok {
			s.serve(request)
		} else {
			s.daemon.in = nil
		}
	case sig := <-signals:
		if sig == syscall.SIGCONT {
			s.continueAll()
		} else {
			s.forward(sig)
		}
	case <-s.daemon.started:
		// Only now does it have a time limit: another would be no quicker to start.
		s.daemon.started, s.daemon.in, s.daemon.ended = nil, s.daemon.child.link.in, s.daemon.child.ended
		s.silence.restart(startupSilence)
	case <-s.daemon.ended:
		s.reap()
	case <-s.silence.C:
		if s.silence.exhausted() {
			s.giveUp()
		}
	case <-s.restart:
		s.restarts++
		s.start()
	}
}

func (s *supervisor) start() {
	daemon, err := spawn(roleDaemon)
	if err != nil {
		s.failedToStart(err)
		return
	}
	daemon.link.send(message{Op: opHello, Subject: s.keeper.self, Kept: s.kept, Hello: &Inheritance{
		State: s.keeper.state, Memo: s.keeper.memo, Restarts: s.restarts, Cause: s.cause,
	}})
	s.daemon = run{child: daemon, started: daemon.started, began: time.Now()}
}

func (s *supervisor) failedToStart(err error) {
	if s.restarts == 0 {
		s.failure = err
		s.exit(1)
		return
	}
	s.replace(err.Error(), 1)
}

// continueAll follows the alarm. Whatever stopped the guard has most likely stopped its children too.
func (s *supervisor) continueAll() {
	s.keeper.enforce()
	s.daemon.child.signal(syscall.SIGCONT)
	s.keeper.sealer.child.signal(syscall.SIGCONT)
}

func (s *supervisor) send(m message) {
	if s.daemon.child != nil {
		s.daemon.child.link.send(m)
	}
}

func (s *supervisor) serve(request message) {
	if request.Op == opGoodbye {
		s.daemon.goodbye = true
		return
	}
	s.keeper.serve(request)
	if request.Silence > 0 && !s.daemon.hung {
		s.silence.restart(request.Silence)
	}
	switch request.Op {
	case opAlive:
		s.notify(systemd.SdNotifyWatchdog)
		s.noteLooping()
	case opReady:
		s.notify(systemd.SdNotifyReady)
		s.noteLooping()
	case opKeep:
		s.kept = request.Kept
	case opStopping:
		s.notify(systemd.SdNotifyStopping)
	}
}

func (s *supervisor) notify(notice string) {
	select {
	case s.notices <- notice:
	default:
	}
}

func (s *supervisor) noteLooping() {
	if !s.daemon.looping && s.stop != nil {
		s.daemon.child.signal(s.stop)
	}
	s.daemon.looping = true
}

// forward holds back a request to stop while the guard is armed and the daemon
// is not yet able to hand over, since exiting then would suspend the NameNode.
func (s *supervisor) forward(sig os.Signal) {
	if sig != syscall.SIGHUP {
		s.stop = sig
		s.notify(systemd.SdNotifyStopping)
	}
	switch {
	case s.keeper.state.Armed() && !s.daemon.looping:
	case s.daemon.child != nil:
		s.daemon.child.signal(sig)
	case s.stop != nil:
		s.exit(0)
	}
}

func (s *supervisor) reap() {
	if err := s.daemon.child.err; err != nil {
		s.failedToStart(err)
		return
	}
	for request := range s.daemon.child.link.remaining() {
		s.serve(request)
	}
	ended := s.daemon.child.cmd.ProcessState
	status, _ := ended.Sys().(syscall.WaitStatus)
	switch {
	case s.daemon.hung:
		s.giveUp()
	case status.Signaled():
		s.replace(fmt.Sprintf("the daemon was ended by signal %d (%v)", status.Signal(), status.Signal()), signalCode(status.Signal()))
	case ended.ExitCode() == crashCode && !s.daemon.goodbye:
		s.replace("the daemon crashed", crashCode)
	case s.keeper.state.Armed() && s.stop == nil:
		// Leaving would suspend a NameNode that may be well. The next daemon may do better.
		s.replace(fmt.Sprintf("the daemon exited with status %d", ended.ExitCode()), ended.ExitCode())
	default:
		s.exit(ended.ExitCode())
	}
}

// giveUp kills a silent daemon. It is called again when that exits or exitWait has passed.
func (s *supervisor) giveUp() {
	if s.daemon.hung {
		s.replace(s.cause, signalCode(syscall.SIGKILL))
		return
	}
	s.daemon.hung = true
	s.cause = fmt.Sprintf("the daemon showed no sign of life for %v, and was killed", s.silence.period.Round(time.Millisecond))
	s.daemon.child.signal(syscall.SIGKILL)
	s.silence.restart(exitWait)
}

// replace plans the next daemon, or exits with code if the guard was told to stop.
func (s *supervisor) replace(cause string, code int) {
	if s.daemon.child != nil {
		s.daemon.child.link.close()
		if time.Since(s.daemon.began) >= steadyRun {
			s.backoff = 0
		}
	}
	s.silence.Stop()
	s.daemon, s.cause = run{}, cause
	if s.stop != nil {
		if s.lastTry || !s.keeper.state.Armed() {
			s.exit(code)
			return
		}
		s.lastTry, s.backoff = true, 0
	}
	if held := s.keeper.state; held.Armed() && !held.Suspended {
		s.backoff = min(s.backoff, held.Grace) // The grace is a small part of the lease, which the next daemon must renew.
	}
	s.restart = time.After(s.backoff)
	s.backoff = min(max(2*s.backoff, minBackoff), maxBackoff)
}

func (s *supervisor) exit(code int) { s.exitCode = &code }

// signalCode is the exit code that a shell gives to death by sig.
func signalCode(sig syscall.Signal) int { return 128 + int(sig) }
