package native

import _ "embed"

// Library is the shared object for this architecture.
//
//go:embed library_amd64.so
var Library string
