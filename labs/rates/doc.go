// Package rates checks the rates of gradient descent and of Nesterov's method
// on ridge regression, and follows both down a narrow valley.
package rates
