package wire

import "errors"

// Reconnect gives up the connection in use, so that the next call shakes hands anew. Calls under way fail as Unavailable.
func (c *Conn) Reconnect() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current != nil {
		c.current.drop(errors.New("the connection was closed, to use new credentials"))
	}
}
