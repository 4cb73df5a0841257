package metrics

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"
)

// Listen serves /metrics on PORT, :PORT or HOST:PORT until the listener is closed. Without a host that is on loopback.
func (c *Collector) Listen(address string) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	var listener net.Listener
	if err == nil {
		listener, err = net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	}
	if err != nil {
		return nil, fmt.Errorf("serve metrics: %w; give --metrics a free PORT or HOST:PORT", err)
	}
	registry, routes := prometheus.NewRegistry(), http.NewServeMux()
	registry.MustRegister(c)
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 2}))
	const timeout, maxConnections = 10 * time.Second, 64
	server := &http.Server{Handler: routes, ReadTimeout: timeout, WriteTimeout: timeout, MaxHeaderBytes: 16 << 10}
	// Local users can reach the port too, and must not use up the service's descriptors.
	go server.Serve(netutil.LimitListener(listener, maxConnections)) //nolint:errcheck // It ends when the listener is closed.
	return listener, nil
}
