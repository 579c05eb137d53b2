# From the repository's root:
#
#   docker build -f examples/operator/Dockerfile -t REGISTRY/ballast-operator:TAG .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /operator ./examples/operator

# The operator needs no other file: it brings its time zones, and trusts only its service account's authority.
FROM scratch
COPY --from=build /operator /operator
USER 65532:65532
ENTRYPOINT ["/operator"]
