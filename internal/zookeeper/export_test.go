package zookeeper

import "time"

// SetPoll sets the pace of the backstop for later Watch calls.
func (s *Session) SetPoll(interval time.Duration) { s.poll = interval }
