package kubernetes

import (
	"time"

	"kmaster/internal/salt/funcs"
	"kmaster/minion/state"
)

const encryptionConfigPath = "/etc/kubernetes/secrets-encryption.yaml"

func encryptionDefinition() state.Definition {
	return state.Definition{
		Name: "kubernetes.encryption_config", Reach: state.FilesAndSystem,
		Summary: "Writes the API server's EncryptionConfiguration for Secrets from a shared key. On a cluster that has had them in the clear, " +
			"the key only reads until kubernetes.start_encrypting is called.",
		Traits: state.Traits{
			Roles: map[string]state.Role{"key": state.KeyName}, ReadsOnlyCredentials: true, FreshBytes: true, SelfContained: true, NeverPruned: true,
		},
		New: func() state.Function { return &encryptionConfig{etcdAccess: localEtcd, Wait: 2 * time.Minute} },
	}
}

// EncryptionFunctions lists the execution functions by which workflows encrypt a cluster's Secrets.
func EncryptionFunctions() []funcs.Definition {
	return []funcs.Definition{
		{Name: "kubernetes.start_encrypting", Effect: funcs.ChangesHost, LikeState: true,
			Summary: "Records in etcd that every API server can read encrypted Secrets, so that each encrypts from its next apply on.",
			New:     funcs.Defaults(startEncryptingFunc{Config: encryptionConfigPath})},
		{Name: "kubernetes.rewrite_secrets", Effect: funcs.ChangesHost, LikeState: true,
			Summary: "Stores anew each Secret that is not encrypted with this API server's key, and checks the bytes in etcd.",
			New:     funcs.Defaults(rewriteSecretsFunc{Config: encryptionConfigPath, Kubeconfig: adminKubeconfig, Wait: 2 * time.Minute})},
		{Name: "kubernetes.defragment_etcd", Effect: funcs.ChangesHost, LikeState: true,
			Summary: "Drops from this etcd member's database the Secrets as they were before the last rewrite. The member pauses meanwhile.",
			New:     funcs.Defaults(defragmentEtcdFunc{Config: encryptionConfigPath})},
	}
}
