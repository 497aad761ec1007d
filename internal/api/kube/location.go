package kube

// Path returns the object's path on the server.
func (at Location) Path() string { return at.path }
