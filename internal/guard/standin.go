package guard

import "os/signal"

// standIn is the guard that a daemon starts after losing its own. It supervises
// nothing, and lasts exactly as long as the daemon.
func standIn(daemon *link) (int, error) {
	signal.Ignore(forwardedSignals...) // They are meant for the daemon, which needs us while it hands over.
	signal.Ignore(crashSignals...)
	k, err := newKeeper(daemon.send)
	if err != nil {
		return 1, err
	}
	defer k.leave()
	for {
		select {
		case <-k.wake.C:
			k.enforce()
		case request, ok := <-daemon.in:
			if !ok || request.Op == opGoodbye {
				return 0, nil
			}
			k.serve(request)
		}
	}
}
