// Package acceptance holds the tests of what planrun promises its users. They
// run the built program against a real control plane, and judge it by its
// output and by what is in the cluster afterwards.
package acceptance
