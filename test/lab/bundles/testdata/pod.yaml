apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  hostNetwork: true
  containers:
    - {name: web, image: 'localhost/web:1', imagePullPolicy: Never}
