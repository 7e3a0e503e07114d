# The servers and other libraries that the scenarios and the benchmark run.

ZOOKEEPER := build/zookeeper
ZOOKEEPER_PEERS := $(wildcard conformance/peers/zookeeper/*.java)

.PHONY: servers newer-servers peers

servers:
	@scripts/need $(REDIS) faketime:faketime openssl:openssl /usr/share/java/zookeeper.jar:libzookeeper-java \
		/usr/lib/postgresql:postgresql /usr/sbin/pgbouncer:pgbouncer /usr/sbin/mariadbd:mariadb-server-core \
		my_print_defaults:mariadb-client-core unshare:util-linux

peers: $(ZOOKEEPER)/ready

$(ZOOKEEPER)/class.path: conformance/peers/zookeeper/pom.xml
	@scripts/need $(JVM_TOOLS)
	$(JVM_MAVEN) -f $< $(JVM_FETCH):build-classpath -Dmdep.outputFile=$(CURDIR)/$@
	touch $@

$(ZOOKEEPER)/ready: $(ZOOKEEPER)/class.path $(ZOOKEEPER_PEERS)
	$(JVM_JAVAC) -Xlint:-classfile,-path -cp "$$(cat $<)" -d $(@D) $(ZOOKEEPER_PEERS)
	touch $@

CONDA := $(CURDIR)/build/conda

newer-servers: $(CONDA)/bin/mysqld

$(CONDA)/bin/mysqld:
	@scripts/need micromamba
	micromamba create --quiet --yes --prefix $(CONDA) --channel conda-forge 'mysql-server>=8'
