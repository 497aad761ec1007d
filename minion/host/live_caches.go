package host

// DropCaches is for an action that reads the host again after a program has changed it.
func (l *Live) DropCaches() { l.host.DropCaches() }
