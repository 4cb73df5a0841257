package native

import _ "embed"

// Library is the shared object for this architecture.
//
//go:embed library_arm64.so
var Library string
