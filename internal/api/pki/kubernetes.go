package pki

const (
	// SuperuserGroup passes every check of a Kubernetes API server, so nothing can withdraw its rights.
	SuperuserGroup = "system:masters"
	// AdminsGroup is bound to cluster-admin by the shipped tree.
	AdminsGroup = "kmaster:admins"
)
