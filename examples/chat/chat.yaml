# Three replicas of the chat service, in a namespace that has the SequenceCluster `ids`.
apiVersion: v1
kind: Service
metadata:
  name: chat
spec:
  clusterIP: None
  # A reader must hear from every replica, so their names stay in DNS whatever their state.
  publishNotReadyAddresses: true
  selector: {app: chat}
  ports:
    - {name: http, port: 8080}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: chat
spec:
  serviceName: chat
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: chat}
  template:
    metadata:
      labels:
        app: chat
        pawl.dev/cluster: ids # This gives each pod its sidecar.
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: chat
          image: chat:0.1.0
          env:
            - {name: CHAT_LISTEN, value: "0.0.0.0:8080"}
            - {name: CHAT_PEERS, value: "chat-0.chat:8080,chat-1.chat:8080,chat-2.chat:8080"}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            tcpSocket: {port: http}
            periodSeconds: 2
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
