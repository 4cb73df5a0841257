package metrics

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"
)

// The series of a job that has ended stay for its last scrape.
const linger, maxEnded = 5 * time.Minute, 64

// A Report is what a worker tells the service after each snapshot.
type Report struct {
	Totals     Totals
	Incomplete bool
}

// A Collector holds the latest report of each job.
type Collector struct {
	calls, errors, bytes, unknownSizes, fileBytes, seconds, incomplete, running *prometheus.Desc

	mutex sync.Mutex
	jobs  map[string]Report
	// ended is in order of time.
	ended []ending
}

type ending struct {
	job  string
	when time.Time
}

// NewCollector returns a collector that knows no job.
func NewCollector() *Collector {
	// Prometheus itself takes the label "job", for the scraped target.
	labels := []string{"job_id", "layer", "operation", "mount"}
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("iotrace_"+name, help, labels, nil)
	}
	return &Collector{
		calls:        describe("calls_total", "Calls that have returned.", labels...),
		errors:       describe("errors_total", "Calls that failed.", labels...),
		bytes:        describe("bytes_total", "Bytes that the calls of one layer moved.", labels...),
		unknownSizes: describe("unknown_size_calls_total", "Calls whose bytes are not known.", labels...),
		fileBytes: describe("file_bytes_total", "Bytes read and written, each counted once.", "job_id", "operation",
			"mount"),
		seconds:    describe("call_seconds_total", "Wall time in the calls, the layers below included.", labels...),
		incomplete: describe("job_incomplete", "1 if calls of the job were missed or estimated.", "job_id"),
		running:    describe("tracers", "Jobs and commands that are being traced."),
		jobs:       map[string]Report{},
	}
}

// Set replaces a job's report.
func (c *Collector) Set(job string, report Report) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.jobs[job] = report
	c.ended = slices.DeleteFunc(c.ended, func(e ending) bool { return e.job == job })
}

// End lets a job's series expire.
func (c *Collector) End(job string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if _, known := c.jobs[job]; known && !slices.ContainsFunc(c.ended, func(e ending) bool { return e.job == job }) {
		c.ended = append(c.ended, ending{job, time.Now()})
	}
	c.expire()
}

func (c *Collector) expire() {
	for len(c.ended) > maxEnded || len(c.ended) > 0 && time.Since(c.ended[0].when) > linger {
		delete(c.jobs, c.ended[0].job)
		c.ended = c.ended[1:]
	}
}

// Describe implements prometheus.Collector.
func (c *Collector) Describe(to chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{
		c.calls, c.errors, c.bytes, c.unknownSizes, c.fileBytes, c.seconds, c.incomplete, c.running,
	} {
		to <- description
	}
}

// Collect implements prometheus.Collector.
func (c *Collector) Collect(to chan<- prometheus.Metric) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.expire()
	to <- prometheus.MustNewConstMetric(c.running, prometheus.GaugeValue, float64(len(c.jobs)-len(c.ended)))
	for job, report := range c.jobs {
		incomplete := 0.0
		if report.Incomplete {
			incomplete = 1
		}
		to <- prometheus.MustNewConstMetric(c.incomplete, prometheus.GaugeValue, incomplete, job)
		count := func(description *prometheus.Desc, value float64, labels ...string) {
			to <- prometheus.MustNewConstMetric(description, prometheus.CounterValue, value,
				append([]string{job}, labels...)...)
		}
		for key, total := range report.Totals {
			if key.Layer == "" {
				count(c.fileBytes, float64(total.Bytes), key.Operation, key.Mount)
				continue
			}
			labels := []string{key.Layer, key.Operation, key.Mount}
			count(c.calls, float64(total.Calls), labels...)
			count(c.errors, float64(total.Errors), labels...)
			count(c.seconds, time.Duration(total.Time).Seconds(), labels...)
			// A layer that knows no size has no series of bytes, rather than one of 0.
			if total.Bytes > 0 || total.UnknownSizes == 0 {
				count(c.bytes, float64(total.Bytes), labels...)
			}
			if total.UnknownSizes > 0 {
				count(c.unknownSizes, float64(total.UnknownSizes), labels...)
			}
		}
	}
}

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
	limited := netutil.LimitListener(listener, maxConnections)
	go server.Serve(limited) //nolint:errcheck // It ends when the listener is closed.
	return listener, nil
}
