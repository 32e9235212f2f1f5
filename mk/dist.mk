DIST ?= dist
ARCHES ?= amd64 arm64
PREFIX ?= /usr/local

.PHONY: dist install test-install test-launcher

dist: build
	@VERSION='$(VERSION)' LDFLAGS='$(LDFLAGS)' DIST='$(DIST)' ARCHES='$(ARCHES)' deploy/package/build

install: build
	install -D -t '$(DESTDIR)$(PREFIX)/bin' bin/zkfc bin/haadmin
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/zkfc/shellprofile.d' deploy/shellprofile.d/zkfc.sh

test-install: setup dist
	@command -v rpm >/dev/null || { echo "test-install needs rpm, to read the rpm packages"; exit 1; }
	ZKFC_DIST='$(abspath $(DIST))' go test -tags integration,install -count=1 -timeout 30m -v -run TestInstall ./test/ship

# HADOOP_HOME must name an unpacked Hadoop 3: its scripts are not in Maven.
test-launcher: setup build
	ZKFC_BIN=$(CURDIR)/bin go test -tags integration,hadoophome -count=1 -timeout 20m -v ./test/launcher
