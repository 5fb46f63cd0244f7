# The targets attestor, client, pir, drop, relay, node-simulated and node-sgx. The context is the root of the repository.

# The enclave's measurement depends on both. A release gives them by digest.
ARG RUST_IMAGE=rust:1.95.0-bookworm
ARG GRAMINE_IMAGE=gramineproject/gramine:1.9-noble

FROM ${RUST_IMAGE} AS source
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY e2e/ e2e/
COPY enclave-core/ enclave-core/
COPY services/ services/

FROM source AS build-tools
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/src/target,sharing=locked \
    cargo build --release --locked -p pingpong -p pingpong-attestor -p pingpong-node -p pingpong-pir \
        -p pingpong-drop -p pingpong-relay \
    && install -D -t /out target/release/pingpong target/release/pingpong-attestor target/release/pingpong-node \
        target/release/pingpong-pir target/release/pingpong-drop target/release/pingpong-relay

# From no cache, since it gets signed.
FROM source AS build-enclave
COPY images/tools/build-node.sh images/tools/
RUN images/tools/build-node.sh /out/pingpong-node

FROM debian:bookworm-slim AS attestor
COPY --from=source /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build-tools /out/pingpong-attestor /usr/local/bin/pingpong-attestor
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/pingpong-attestor"]

FROM debian:bookworm-slim AS client
COPY --from=source /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build-tools /out/pingpong /usr/local/bin/pingpong
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/pingpong"]

FROM debian:bookworm-slim AS pir
COPY --from=build-tools /out/pingpong-pir /usr/local/bin/pingpong-pir
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/pingpong-pir"]

# Side A may call side B over TLS.
FROM debian:bookworm-slim AS drop
COPY --from=source /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build-tools /out/pingpong-drop /usr/local/bin/pingpong-drop
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/pingpong-drop"]

FROM debian:bookworm-slim AS relay
COPY --from=build-tools /out/pingpong-relay /usr/local/bin/pingpong-relay
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/pingpong-relay"]

FROM debian:bookworm-slim AS node-simulated
LABEL org.opencontainers.image.description="A PingPong node with no enclave. It gives no privacy from the host."
COPY --from=build-tools /out/pingpong-node /usr/local/bin/pingpong-node
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/pingpong-node"]

# The signature covers Gramine's own files, so signing and running share this stage.
FROM ${GRAMINE_IMAGE} AS unsigned
COPY --from=build-enclave /out/pingpong-node /usr/local/bin/pingpong-node
WORKDIR /enclave
COPY images/enclave-hosts hosts
RUN chmod 644 hosts && mkdir -p empty /run/pingpong/tls /run/pingpong/trust /var/lib/pingpong/directory

FROM unsigned AS sign
ARG ENCLAVE_SIZE
COPY images/pingpong-node.manifest.template ./
RUN --network=none --mount=type=secret,id=signing-key,required=true \
    gramine-manifest -Denclave_size="${ENCLAVE_SIZE:?}" pingpong-node.manifest.template pingpong-node.manifest \
    && gramine-sgx-sign --key /run/secrets/signing-key --date 0000-00-00 \
        --manifest pingpong-node.manifest --output pingpong-node.manifest.sgx

FROM unsigned AS node-sgx
COPY --from=sign /enclave/pingpong-node.manifest.sgx /enclave/pingpong-node.sig ./
USER 65532:65532
ENTRYPOINT ["gramine-sgx", "/enclave/pingpong-node"]
