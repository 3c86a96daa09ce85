package saddle_test

import (
	"flag"

	_ "pgregory.net/rapid" // defines the flag
)

// Properties see the same cases on every run, unless -rapid.seed says otherwise.
var _ = flag.Set("rapid.seed", "1")
