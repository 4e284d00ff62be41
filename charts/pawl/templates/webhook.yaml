apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: pawl-operator
  labels: {{- include "pawl.labels" . | nindent 4 }}
webhooks:
  - name: inject.pawl.dev
    # The operator adds the caBundle.
    clientConfig:
      service: {name: pawl-operator, namespace: {{ .Release.Namespace }}, path: /inject}
    # A labelled pod without its sidecar would start, and then fail every call.
    failurePolicy: Fail
    objectSelector:
      matchExpressions:
        - {key: pawl.dev/cluster, operator: Exists}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 10
