# Pods that only have a sidecar, to try Pawl from. They pass Pod Security `restricted`.
#
#   kubectl exec deploy/hello -c hello -- wget -qO- --post-data= 127.0.0.1:7411/v1/sequences/42/next
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hello
spec:
  replicas: 3
  selector:
    matchLabels: {app: hello}
  template:
    metadata:
      labels:
        app: hello
        pawl.dev/cluster: ids # This gives each pod its sidecar.
    spec:
      containers:
        - name: hello
          image: busybox:1.37
          command: [sh, -c, "trap exit TERM; sleep 2147483647 & wait"]
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
