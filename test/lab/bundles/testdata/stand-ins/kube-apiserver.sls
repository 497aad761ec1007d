include: [base]
admin-kubeconfig: test.nop
kube-apiserver: test.nop
admin-rights: test.nop
