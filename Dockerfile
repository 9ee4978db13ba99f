# BUILDER needs Rust, a C compiler and root certificates. BASE needs a glibc at least as new as BUILDER's.
ARG BUILDER=rust:1.95-slim-bookworm
ARG BASE=debian:bookworm-slim

FROM ${BUILDER} AS build
WORKDIR /src
COPY . .
RUN cargo build --profile dist --locked \
    && install -D -s target/dist/onrecord /image/bin/onrecord \
    && install -d /image/state

FROM ${BASE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /image/bin/onrecord /usr/local/bin/onrecord
COPY --from=build --chown=10001:10001 /image/state /var/lib/onrecord
ENV ONRECORD_HOME=/var/lib/onrecord
VOLUME /var/lib/onrecord
USER 10001:10001
ENTRYPOINT ["/usr/local/bin/onrecord"]
CMD ["demo"]
