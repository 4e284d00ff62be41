# `pawl dev` for a laptop or a CI job: docker compose --file examples/compose.yaml up --wait
services:
  pawl:
    image: ${PAWL_IMAGE:-pawl:0.1.0}
    ports: ["127.0.0.1:7410-7412:7410-7412", "127.0.0.1:7414:7414"]
    volumes: [pawl:/data]
    healthcheck:
      test: [CMD, pawl, current, health]
      interval: 2s
volumes:
  pawl:
