COMPOSE ?= $(if $(shell docker compose version 2>/dev/null),docker compose,docker-compose)
COMPOSE_FILES = -f deploy/docker-compose.yml $(if $(NFS_SERVER)$(NFS_EXPORT),-f deploy/docker-compose.nfs.yml)
IMAGE_HADOOP ?= 3.5.0

.PHONY: compose-context compose-up compose-down test-compose

compose-context: build
	ZKFC_HADOOP=$(IMAGE_HADOOP) go run ./lab/cmd/fetch
	rm -rf dist/image
	install -D -t dist/image/bin bin/zkfc bin/haadmin deploy/compose/role
	install -m 644 -t dist/image deploy/compose/Dockerfile deploy/compose/packages.txt
	mkdir dist/image/hadoop
	cp -r $(addprefix '$(ZKFC_CACHE)'/hadoop-$(IMAGE_HADOOP)/,lib resources) dist/image/hadoop
	chmod -R a+rX dist/image

compose-up: compose-context
	$(COMPOSE) $(COMPOSE_FILES) build
	$(COMPOSE) $(COMPOSE_FILES) up --detach --wait

# The volumes stay, unless ARGS=--volumes.
compose-down:
	$(COMPOSE) $(COMPOSE_FILES) down $(ARGS)

test-compose: compose-context
	@COMPOSE='$(COMPOSE)' deploy/compose/test
