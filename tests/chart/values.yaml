# Values that a template can get wrong. `cargo xtask chart` checks what they become.
image: {tag: 20260131}
podAnnotations: {config.linkerd.io/skip-outbound-ports: "2379"}
hostNetwork: true
webhookPort: 10250
