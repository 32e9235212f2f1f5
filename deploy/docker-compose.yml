# The reference deployment. "make compose-up" builds its images and starts it.
name: zkfc

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-check: &check
  interval: 5s
  timeout: 10s
  retries: 6
  start_period: 10m

# What has a network namespace of its own asks our DNS servers.
x-host: &host
  <<: *service
  dns: [172.29.53.2, 172.29.53.3]

x-image: &image
  image: zkfc-reference
  pull_policy: never
  user: "1000:1000"

x-conf: &conf ./compose/hadoop:/etc/hadoop/conf:ro

x-dns: &dns
  <<: [*host, *image]
  command: [dns]
  sysctls: {net.ipv4.ip_unprivileged_port_start: 53}
  volumes: [./compose/hosts:/etc/hosts.hdfs:ro]
  healthcheck: {<<: *check, test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/53"]}

x-ntp: &ntp
  <<: [*host, *image]
  command: [ntp]
  sysctls: {net.ipv4.ip_unprivileged_port_start: 123}
  healthcheck: {<<: *check, test: [CMD, chronyc, -n, -h, 127.0.0.1, tracking]}

x-names: &names
  dns1: {condition: service_healthy}
  dns2: {condition: service_healthy}

x-zookeeper: &zookeeper
  <<: [*host, *image]
  depends_on: *names
  healthcheck: {<<: *check, test: [CMD, role, zookeeper-serves]}

# A node holds the namespaces that a NameNode and its sidecar share, and does
# nothing else. If the NameNode's container held them, its death would take the
# sidecar along, just when that should report it, and Docker would not bring the
# sidecar back into the new ones.
x-node: &node
  <<: [*host, *image]
  command: [node]
  depends_on: *names
  healthcheck: {<<: *check, interval: 30s, test: [CMD, "true"]}

x-namenode: &namenode
  <<: [*service, *image]
  command: [namenode]
  healthcheck: {<<: *check, test: [CMD, curl, -fsSo, /dev/null, "http://127.0.0.1:9870/jmx?qry=Hadoop:name=NameNodeStatus,*"]}

x-sidecar: &sidecar
  <<: [*service, *image]
  command: [zkfc]
  stop_grace_period: 5m # SIGKILL during a handover would suspend the NameNode.
  healthcheck: {<<: *check, test: [CMD, curl, -fsS, "http://127.0.0.1:8018/healthz"]}

x-datanode: &datanode
  <<: [*host, *image]
  command: [datanode]
  depends_on:
    namenode1: {condition: service_healthy}
    namenode2: {condition: service_healthy}
  healthcheck: {<<: *check, test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/9867"]}

services:
  dns1:
    <<: *dns
    networks: {default: {ipv4_address: 172.29.53.2}}
    # Every service that merges x-image runs this one image.
    build:
      context: ../dist/image
      args:
        BASE_IMAGE: ${ZKFC_BASE_IMAGE:-debian:13-slim}
  dns2: {<<: *dns, networks: {default: {ipv4_address: 172.29.53.3}}}
  ntp1: {<<: *ntp, networks: {default: {ipv4_address: 172.29.53.4}}}
  ntp2: {<<: *ntp, networks: {default: {ipv4_address: 172.29.53.5}}}

  zk1:
    <<: *zookeeper
    command: [zookeeper, "1"]
    networks: {default: {ipv4_address: 172.29.53.11}}
    volumes: [*conf, zk1:/data]
  zk2:
    <<: *zookeeper
    command: [zookeeper, "2"]
    networks: {default: {ipv4_address: 172.29.53.12}}
    volumes: [*conf, zk2:/data]
  zk3:
    <<: *zookeeper
    command: [zookeeper, "3"]
    networks: {default: {ipv4_address: 172.29.53.13}}
    volumes: [*conf, zk3:/data]

  format-zk:
    <<: [*host, *image]
    command: [format-zk]
    restart: "no"
    environment: {NAMENODE_ID: nn1}
    volumes: [*conf]
    depends_on:
      zk1: {condition: service_healthy}
      zk2: {condition: service_healthy}
      zk3: {condition: service_healthy}

  nn1:
    <<: *node
    hostname: nn1.hdfs.test
    networks: {default: {ipv4_address: 172.29.53.21}}
    ports: ["127.0.0.1:8018:8018"]
  namenode1:
    <<: *namenode
    network_mode: service:nn1
    pid: service:nn1
    environment: {NAMENODE_ID: nn1}
    volumes: [*conf, nn1:/data, shared-edits:/shared]
    depends_on:
      nn1: {condition: service_started}
  zkfc1:
    <<: *sidecar
    network_mode: service:nn1
    pid: service:nn1
    environment: {NAMENODE_ID: nn1}
    volumes: [*conf, nn1:/data:ro, shared-edits:/shared]
    depends_on:
      namenode1: {condition: service_healthy}
      format-zk: {condition: service_completed_successfully}
      ntp1: {condition: service_healthy}
      ntp2: {condition: service_healthy}

  nn2:
    <<: *node
    hostname: nn2.hdfs.test
    networks: {default: {ipv4_address: 172.29.53.22}}
    ports: ["127.0.0.1:8028:8018"]
  namenode2:
    <<: *namenode
    network_mode: service:nn2
    pid: service:nn2
    environment: {NAMENODE_ID: nn2}
    volumes: [*conf, nn2:/data, shared-edits:/shared]
    depends_on:
      nn2: {condition: service_started}
      namenode1: {condition: service_healthy}
  zkfc2:
    <<: *sidecar
    network_mode: service:nn2
    pid: service:nn2
    environment: {NAMENODE_ID: nn2}
    volumes: [*conf, nn2:/data:ro, shared-edits:/shared]
    depends_on:
      namenode2: {condition: service_healthy}
      format-zk: {condition: service_completed_successfully}
      ntp1: {condition: service_healthy}
      ntp2: {condition: service_healthy}

  dn1:
    <<: *datanode
    hostname: dn1.hdfs.test
    networks: {default: {ipv4_address: 172.29.53.31}}
    volumes: [*conf, dn1:/data]
  dn2:
    <<: *datanode
    hostname: dn2.hdfs.test
    networks: {default: {ipv4_address: 172.29.53.32}}
    volumes: [*conf, dn2:/data]

  # For "docker compose exec client haadmin status". It is healthy while there
  # is an active, so "up --wait" waits for one.
  client:
    <<: [*host, *image]
    command: [node]
    volumes: [*conf]
    depends_on:
      zkfc1: {condition: service_healthy}
      zkfc2: {condition: service_healthy}
      dn1: {condition: service_healthy}
      dn2: {condition: service_healthy}
    healthcheck: {<<: *check, test: [CMD, role, active]}

  prometheus:
    <<: *host
    image: ${ZKFC_PROMETHEUS_IMAGE:-prom/prometheus:v3.5.0}
    user: "65534:65534"
    ports: ["127.0.0.1:9090:9090"]
    volumes: [./prometheus:/etc/prometheus:ro, prometheus:/prometheus]
    healthcheck: {<<: *check, test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:9090/-/ready"]}
  alertmanager:
    <<: *host
    image: ${ZKFC_ALERTMANAGER_IMAGE:-prom/alertmanager:v0.28.1}
    user: "65534:65534"
    ports: ["127.0.0.1:9093:9093"]
    volumes: [./compose/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro, alertmanager:/alertmanager]
    healthcheck: {<<: *check, test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:9093/-/ready"]}
  grafana:
    <<: *host
    image: ${ZKFC_GRAFANA_IMAGE:-grafana/grafana:12.1.0}
    user: "472:0"
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true" # As a viewer.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/var/lib/grafana/dashboards:ro
    healthcheck: {<<: *check, test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:3000/api/health"]}

networks:
  default:
    ipam:
      # Fixed addresses, named in compose/hosts, stay below the range that Docker hands out.
      config: [{subnet: 172.29.53.0/24, ip_range: 172.29.53.128/25, gateway: 172.29.53.1}]

volumes:
  shared-edits:
  nn1:
  nn2:
  dn1:
  dn2:
  zk1:
  zk2:
  zk3:
  prometheus:
  alertmanager:
