package deploy

// DriftSteps is for a test that needs the built-in actions, which import this package.
var DriftSteps = driftSteps
