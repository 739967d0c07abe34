# From the root of the checkout: docker build -f deploy/Dockerfile -t scoria:0.1.0 .
FROM rust:1.100-bookworm AS build
RUN rustup target add wasm32-wasip2
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin scoria

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/scoria /usr/local/bin/scoria
USER 1000:1000
EXPOSE 8080 11251
# Volcano's Deployment gives arguments but no command, so its image can be swapped for this one.
ENTRYPOINT ["scoria", "run"]
