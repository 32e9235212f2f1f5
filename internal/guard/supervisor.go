package guard

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"zkfc/internal/process"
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

var forwardedSignals = []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP}

// child is one run of the daemon.
type child struct {
	cmd     *exec.Cmd
	link    *link
	in      <-chan message // Nil after the last message.
	exited  chan struct{}
	started time.Time
	looping bool // It has called Alive or Ready, so it handles signals.
	goodbye bool
	hung    bool
}

// supervisor is the guard's main loop. Nothing in it waits on the daemon.
type supervisor struct {
	self     process.Identity
	keeper   *keeper
	daemon   child // Zero between runs.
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
}

func supervise() (int, error) {
	self, err := process.OpenPID(os.Getpid())
	if err != nil {
		return 1, err
	}
	self.Close()
	s := &supervisor{self: self.Identity, silence: newPatience(), notices: make(chan string, notifyBacklog)}
	if s.keeper, err = newKeeper(s.send); err != nil {
		return 1, err
	}
	signals := make(chan os.Signal, len(forwardedSignals))
	for _, sig := range forwardedSignals {
		if sig != syscall.SIGHUP || !signal.Ignored(sig) { // Respect nohup.
			signal.Notify(signals, sig)
		}
	}
	go func() {
		for notice := range s.notices {
			_, _ = systemd.SdNotify(false, notice)
		}
	}()
	if err := s.start(); err != nil {
		return 1, err
	}
	defer s.keeper.leave()
	shedStartup()
	for s.exitCode == nil {
		s.step(signals)
	}
	return *s.exitCode, nil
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
		s.forward(sig)
	case <-s.daemon.exited:
		s.reap()
	case <-s.silence.C:
		if s.silence.exhausted() {
			s.giveUp()
		}
	case <-s.restart:
		s.restarts++
		if err := s.start(); err != nil {
			s.replace(err.Error(), 1)
		}
	}
}

func (s *supervisor) start() error {
	cmd, link, err := spawn(roleDaemon, &message{Op: opHello, Subject: s.self, Kept: s.kept, Hello: &Inheritance{
		State: s.keeper.state, Memo: s.keeper.memo, Restarts: s.restarts, Cause: s.cause,
	}})
	if err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	s.daemon = child{cmd: cmd, link: link, in: link.in, exited: exited, started: time.Now()}
	s.silence.restart(startupSilence)
	return nil
}

func (s *supervisor) send(m message) {
	if s.daemon.link != nil {
		s.daemon.link.send(m)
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
		_ = s.daemon.cmd.Process.Signal(s.stop)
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
	case s.daemon.cmd != nil:
		_ = s.daemon.cmd.Process.Signal(sig)
	case s.stop != nil:
		s.exit(0)
	}
}

func (s *supervisor) reap() {
	for request := range s.daemon.link.remaining() {
		s.serve(request)
	}
	ended := s.daemon.cmd.ProcessState
	status, _ := ended.Sys().(syscall.WaitStatus)
	switch {
	case s.daemon.hung:
		s.giveUp()
	case status.Signaled():
		s.replace(fmt.Sprintf("the daemon was ended by signal %d (%v)", status.Signal(), status.Signal()), signalCode(status.Signal()))
	case ended.ExitCode() == crashCode && !s.daemon.goodbye:
		s.replace("the daemon crashed", crashCode)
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
	_ = s.daemon.cmd.Process.Kill()
	s.silence.restart(exitWait)
}

// replace plans the next daemon, or exits with code if the guard was told to stop.
func (s *supervisor) replace(cause string, code int) {
	if s.daemon.link != nil {
		s.daemon.link.close()
		if time.Since(s.daemon.started) >= steadyRun {
			s.backoff = 0
		}
	}
	s.silence.Stop()
	s.daemon, s.cause = child{}, cause
	if s.stop != nil {
		if s.lastTry || !s.keeper.state.Armed() {
			s.exit(code)
			return
		}
		s.lastTry, s.backoff = true, 0
	}
	s.restart = time.After(s.backoff)
	s.backoff = min(max(2*s.backoff, minBackoff), maxBackoff)
}

func (s *supervisor) exit(code int) { s.exitCode = &code }

// signalCode is the exit code that a shell gives to death by sig.
func signalCode(sig syscall.Signal) int { return 128 + int(sig) }
