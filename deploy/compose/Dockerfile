# "make compose-context" gathers this file's context in dist/image.
ARG BASE_IMAGE=debian:13-slim
FROM ${BASE_IMAGE}

# A base that already has the packages needs no network.
COPY packages.txt /tmp/
RUN if ! xargs dpkg -s </tmp/packages.txt >/dev/null 2>&1; then \
      apt-get update && \
      DEBIAN_FRONTEND=noninteractive xargs apt-get install -y --no-install-recommends </tmp/packages.txt && \
      rm -rf /var/lib/apt/lists/*; \
    fi && \
    useradd --uid 1000 --user-group --create-home hdfs && \
    install -d -o hdfs -g hdfs /data /shared

COPY hadoop /opt/hadoop
COPY bin /usr/local/bin
ENV HADOOP_CONF_DIR=/etc/hadoop/conf
USER 1000:1000
ENTRYPOINT ["role"]
