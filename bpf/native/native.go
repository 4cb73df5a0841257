// Package native holds the library that records calls from inside a process, compiled for amd64 and arm64, and the
// types that it shares with the tracer. They are private to the loader, and may change in any release.
package native

//go:generate ./build.sh
