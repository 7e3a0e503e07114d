# The servers and other libraries that the scenarios and the benchmark run.

ZOOKEEPER := build/zookeeper
ZOOKEEPER_PEERS := $(wildcard conformance/peers/zookeeper/*.java)
REDISSON_PEERS := $(addprefix conformance/,peers/redisson/RedissonPeer.java \
	peers/drivers/RedissonDriver.java drivers/java/Json.java)

.PHONY: servers newer-servers peers

servers:
	@scripts/need $(REDIS) faketime:faketime openssl:openssl /usr/share/java/zookeeper.jar:libzookeeper-java \
		/usr/lib/postgresql:postgresql /usr/sbin/pgbouncer:pgbouncer /usr/sbin/mariadbd:mariadb-server-core \
		my_print_defaults:mariadb-client-core unshare:util-linux

peers: $(ZOOKEEPER)/ready build/redisson/RedissonPeer.class build/peers/node-redlock.mjs

# It finds its libraries in build/node_modules.
build/peers/%.mjs: conformance/peers/drivers/%.mjs
	install -D $< $@

build/redisson/RedissonPeer.class: $(REDISSON_PEERS) $(JVM)/peers.path
	$(JVM_JAVAC) -Xlint:-classfile,-path -cp "$$(cat $(JVM)/peers.path)" -d $(@D) $(REDISSON_PEERS)

$(ZOOKEEPER)/class.path: conformance/peers/zookeeper/pom.xml
	@scripts/need $(JVM_TOOLS)
	$(JVM_MAVEN) -f $< $(JVM_FETCH):build-classpath -Dmdep.outputFile=$(CURDIR)/$@
	touch $@

$(ZOOKEEPER)/ready: $(ZOOKEEPER)/class.path $(ZOOKEEPER_PEERS)
	$(JVM_JAVAC) -Xlint:-classfile,-path -cp "$$(cat $<)" -d $(@D) $(ZOOKEEPER_PEERS)
	touch $@

CONDA := $(CURDIR)/build/conda

newer-servers: $(CONDA)/mysql-server $(CONDA)/redis-server $(CONDA)/valkey-server

$(CONDA)/%:
	@scripts/need micromamba
	micromamba create --quiet --yes --prefix $@ --channel conda-forge '$*>=8'
