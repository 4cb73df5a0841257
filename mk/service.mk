# promtool checks the service's metrics. Installing its package would also start a Prometheus server.
test-bpf: build/tools/promtool

build/tools/promtool: | packages
	@echo "Unpacking promtool from Debian's prometheus package into $(@D)"
	mkdir -p $(@D)
	-cd $(@D) && apt-get -qq download prometheus && dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x --strip-components=3 ./usr/bin/promtool
	rm -f $(@D)/prometheus_*.deb
