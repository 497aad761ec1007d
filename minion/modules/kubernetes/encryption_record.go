package kubernetes

import "context"

// The record is one key in the cluster's etcd, by which all API servers, and those that join later, agree on whether
// to encrypt. It is absent while one of them may lack the key. Then it is pendingRecord, and once no Secret is in the clear
// it names the key that all were last stored with. A snapshot has the record that goes with its Secrets.
const (
	recordKey     = "/kmaster/encrypt-secrets"
	pendingRecord = "pending"
)

// readRecord also reports whether the cluster is new: no API server has stored anything.
func (e *etcdClient) readRecord(ctx context.Context) (record string, isNew bool, err error) {
	// In this order, since a node that finds a new cluster writes the record before its API server starts.
	isNew, err = e.isEmpty(ctx)
	if err != nil {
		return "", false, err
	}
	found, err := e.get(ctx, recordKey)
	return string(found.Value), isNew, err
}
