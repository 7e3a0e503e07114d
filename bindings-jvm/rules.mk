.PHONY: generate-jvm generator-jvm native-jvm

JVM := $(CURDIR)/build/jvm
JVM_VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
JVM_JAR := $(CURDIR)/dist/jvm/dlock-$(JVM_VERSION).jar
JVM_LIBRARY := $(JVM)/native/linux-$(shell uname -m)/libdlock_jvm.so
JVM_TOOLS := javac mvn
# One at a time, since they share a repository.
JVM_MAVEN := flock bindings-jvm/pom.xml mvn --batch-mode --quiet -Dstyle.color=never
JVM_FETCH := org.apache.maven.plugins:maven-dependency-plugin:3.11.0
JVM_JAVAC := javac --release 25 -Xlint:all -Werror
JVM_GENERATOR := target/debug/dlock-jvm-generator
JVM_FORMATTER := $(JVM)/google-java-format-2.0.0-all-deps.jar
JVM_SOURCES := $(shell find bindings-jvm/src -name '*.java')
JVM_DRIVER := $(wildcard conformance/drivers/java/*.java)
JVM_BENCH := $(wildcard conformance/bench/java/*.java)
JVM_CHECKS := $(wildcard bindings-jvm/tests/java/*.java bindings-jvm/tests/java/dev/dlock/*.java)
JVM_CONSUMER := bindings-jvm/tests/consumer/src/main/java/Count.java
JVM_FORMATTED := $(filter-out %/Native.java,$(JVM_SOURCES)) $(JVM_DRIVER) $(JVM_BENCH) \
	$(JVM_CHECKS) $(JVM_CONSUMER) $(wildcard conformance/peers/*/*.java)

dist-jvm: $(JVM_JAR)

programs-jvm: generator-jvm $(JVM)/driver.args $(JVM)/bench.args $(JVM)/checks/ready

lint-jvm: generator-jvm $(JVM_FORMATTER)
	@scripts/need shellcheck:shellcheck
	$(JVM_GENERATOR) --check bindings-jvm
	java -jar $(JVM_FORMATTER) --dry-run --set-exit-if-changed $(JVM_FORMATTED)
	shellcheck bindings-jvm/tests/consumer/*.sh

format-jvm: $(JVM_FORMATTER)
	java -jar $(JVM_FORMATTER) --replace $(JVM_FORMATTED)

generate-jvm: generator-jvm
	$(JVM_GENERATOR) bindings-jvm

generator-jvm: toolchain
	cargo build --quiet --locked -p dlock-jvm-generator

native-jvm: toolchain
	cargo build --quiet --locked --release -p dlock-jvm

# Copied only when it differs, so that Maven runs only when there is something to do.
$(JVM_LIBRARY): native-jvm
	@install -C -D target/release/libdlock_jvm.so $@

# The sources and Javadoc are in a folder apart, so that dist/jvm works as a class or module path.
$(JVM_JAR): $(JVM_LIBRARY) $(JVM_SOURCES) bindings-jvm/pom.xml
	@scripts/need $(JVM_TOOLS)
	rm -rf $(JVM)/maven dist/jvm
	$(JVM_MAVEN) -f bindings-jvm/pom.xml package
	install -m 644 -D -t dist/jvm/docs $(JVM)/maven/dlock-$(JVM_VERSION)-*.jar
	cp bindings-jvm/pom.xml $(@:.jar=.pom)
	cp $(JVM)/maven/$(@F) $@

# The driver is started hundreds of times, so its options favour a quick start.
$(JVM)/driver.args: $(JVM_JAR) $(JVM_DRIVER)
	$(JVM_JAVAC) -cp $(JVM_JAR) -d $(JVM)/driver $(JVM_DRIVER)
	echo '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xmx128m' \
		'--enable-native-access=ALL-UNNAMED -cp "$(JVM_JAR):$(JVM)/driver" Driver' > $@

$(JVM)/peers.path: conformance/bench/java/pom.xml
	@scripts/need $(JVM_TOOLS)
	$(JVM_MAVEN) -f $< $(JVM_FETCH):build-classpath -Dmdep.outputFile=$@
	touch $@

# Redisson's JARs refer to optional ones, which javac would warn of.
$(JVM)/bench.args: $(JVM_JAR) $(JVM_BENCH) $(JVM)/peers.path
	$(JVM_JAVAC) -Xlint:-classfile,-path -cp "$(JVM_JAR):$$(cat $(JVM)/peers.path)" \
		-d $(JVM)/bench $(JVM_BENCH)
	echo "--enable-native-access=ALL-UNNAMED" \
		"-cp \"$(JVM_JAR):$(JVM)/bench:$$(cat $(JVM)/peers.path)\" Bench" > $@

$(JVM)/checks/ready: $(JVM_JAR) $(JVM_CHECKS)
	$(JVM_JAVAC) -cp $(JVM_JAR) -d $(@D) $(JVM_CHECKS)
	touch $@

$(JVM_FORMATTER):
	@scripts/need $(JVM_TOOLS)
	$(JVM_MAVEN) $(JVM_FETCH):copy -DoutputDirectory=$(@D) \
		-Dartifact=com.google.googlejavaformat:google-java-format:2.0.0:jar:all-deps
