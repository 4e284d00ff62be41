apiVersion: pawl.dev/v1alpha1
kind: SequenceCluster
spec:
  sections: 16
  segments:
    - {tag: blocks}
    - {tag: ordered, ordered: true}
