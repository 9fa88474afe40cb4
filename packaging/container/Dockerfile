# From the top of the checkout:
#   docker build -f packaging/container/Dockerfile -t holdfast:0.1.0 .
#   docker build -f packaging/container/Dockerfile -t holdfast-shop:0.1.0 --target shop .

FROM debian:12-slim AS build
COPY . /src
RUN /src/scripts/package

FROM build AS build-shop
RUN apt-get install -y --no-install-recommends libsodium-dev \
        libcurl4-openssl-dev /src/build/packages/libholdfast*.deb
RUN cmake -S /src/examples/shop -B /shop -DCMAKE_BUILD_TYPE=Release && cmake --build /shop

FROM debian:12-slim AS shop
COPY --from=build /src/build/packages/libholdfast0_*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends /tmp/*.deb libmicrohttpd12 \
        libjansson4 libsodium23 libcurl4 && rm -r /tmp/*.deb /var/lib/apt/lists/*
COPY --from=build-shop /shop/shop /shop/shop-worker /shop/shop-recommender /usr/local/bin/
USER 65534:65534
EXPOSE 8080

FROM debian:12-slim AS holdfast
# A fixed id, which volumes can be given to. New named volumes take these directories' owner.
RUN useradd --uid 7379 --user-group --no-create-home holdfast && \
    install -d -o holdfast -g holdfast -m 700 /etc/holdfast /var/lib/holdfast
COPY --from=build /src/build/packages/holdfast-*.deb /tmp/
# curl is for Compose's health check.
RUN apt-get update && apt-get install -y --no-install-recommends /tmp/*.deb curl && \
    rm -r /tmp/*.deb /var/lib/apt/lists/*
USER 7379:7379
EXPOSE 7379 9379
CMD ["holdfast-server", "--config", "/etc/holdfast/holdfast.conf"]
