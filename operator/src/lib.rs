//! Pawl's Kubernetes operator: the SequenceCluster, the arbiter and the injector.
