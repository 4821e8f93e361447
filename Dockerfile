# docker build --build-arg VERSION=1.2.0 --tag spillway .
FROM --platform=$BUILDPLATFORM golang:1.26.8-alpine AS build
WORKDIR /src
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/prometheus/common/version.Version=$VERSION" -o /out/ ./cmd/...

# Alpine brings root certificates, and the shell that the process provider needs.
FROM alpine:3.22.2 AS base
COPY LICENSE /usr/share/licenses/spillway/
COPY --from=build /out/spillway /usr/local/bin/
RUN mkdir /var/lib/spillway && chown 65534:65534 /var/lib/spillway
# The state file goes here, if the state is not in Redis or PostgreSQL.
WORKDIR /var/lib/spillway
USER 65534:65534
EXPOSE 10763

# For docker-compose.yml: Spillway and the sample workload.
FROM base AS demo
COPY --from=build /out/spillway-demo /usr/local/bin/

FROM base AS spillway
ENTRYPOINT ["spillway"]
CMD ["run"]
