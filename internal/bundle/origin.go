package bundle

// An Origin is what a bundle was made from.
type Origin struct {
	// Source is a kind and a name, such as "chart ingress-nginx".
	Source  string `json:"source,omitempty"`
	Version string `json:"version,omitempty"`
	Checkout
}

// A Checkout is the state of a git working tree. Its Commit is empty outside a repository.
type Checkout struct {
	Commit string `json:"commit,omitempty"`
	// Dirty means that the tree had changes, or files that git neither tracks nor ignores.
	Dirty bool `json:"dirty,omitempty"`
}
