# From the repository's root: docker build -f deploy/Dockerfile -t precigraph .
FROM debian:12-slim AS build
WORKDIR /source
COPY . .
RUN ./dev build

FROM debian:12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl libarchive13 libcurl4 libjansson4 \
        libmicrohttpd12 libpcre2-8-0 libsqlite3-0 libssl3 libyaml-0-2 zlib1g \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 8642 precigraph \
    && install -d -o precigraph -m 0700 /data
COPY --from=build /source/build/precigraph /usr/local/bin/
USER precigraph
EXPOSE 8642
ENTRYPOINT ["precigraph"]
CMD ["--help"]
