# The same image as `cargo xtask image` makes: one static binary, and nothing else.
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo rustc --locked --profile dist --package pawl-ids --bin pawl -- \
    -C target-feature=+crt-static -C strip=symbols

FROM scratch
COPY --from=build /src/target/dist/pawl /pawl
ENV PATH=/
USER 65532:65532
ENTRYPOINT ["/pawl"]
