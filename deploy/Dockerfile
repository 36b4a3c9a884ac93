# docs/deployment.md explains this file. Its context has the `toolcrib` command, `plugins/` and `toolcrib.toml`.
FROM debian:bookworm-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
COPY toolcrib /usr/local/bin/
COPY plugins /app/plugins
COPY toolcrib.toml /app/
ENV TOOLCRIB_DIR=/app/plugins TOOLCRIB_CACHE_DIR=/app/cache TOOLCRIB_DATA_DIR=/data TOOLCRIB_LOG_FORMAT=json
RUN toolcrib check && chmod -R a+rX /app && install -d -o 65532 -g 65532 /data
ENV TOOLCRIB_CONFIG=/app/toolcrib.toml
USER 65532:65532
EXPOSE 8000
ENTRYPOINT ["toolcrib", "serve", "--http", "0.0.0.0:8000", "--shutdown-delay", "5s"]
