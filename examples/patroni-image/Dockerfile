# An image that the Patroni preset runs, made of Debian's packages alone:
#
#   docker build -t REGISTRY/patroni:15 examples/patroni-image
#
# The preset brings the command and the configuration. The image brings sh, patroni with its
# Kubernetes support, PostgreSQL's programs, pgBackRest, and a user and group with the ID 999.
ARG DEBIAN_RELEASE=bookworm
FROM debian:${DEBIAN_RELEASE}-slim

# The packages would pick any free ID for postgres, so the user is made before them.
# They would also initialize a database, which Patroni does on the member's volume.
RUN set -eux; \
    groupadd --system --gid 999 postgres; \
    useradd --system --uid 999 --gid 999 --home-dir /var/lib/postgresql --shell /bin/bash postgres; \
    export DEBIAN_FRONTEND=noninteractive; \
    apt-get update; \
    apt-get install -y --no-install-recommends postgresql-common; \
    echo 'create_main_cluster = false' >>/etc/postgresql-common/createcluster.conf; \
    apt-get install -y --no-install-recommends ca-certificates patroni pgbackrest postgresql python3-kubernetes; \
    rm -rf /var/lib/apt/lists/* /etc/ssl/private/ssl-cert-snakeoil.key /etc/ssl/certs/ssl-cert-snakeoil.pem

# initdb takes the database's encoding from the locale.
ENV LANG=C.UTF-8

# A number, because the kubelet cannot tell that a name is not root.
USER 999:999
EXPOSE 5432 8008
CMD ["patroni", "--version"]
