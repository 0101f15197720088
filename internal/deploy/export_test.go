package deploy

// StandingSteps is for a test that needs the built-in actions, which import this package.
var StandingSteps = standingSteps
