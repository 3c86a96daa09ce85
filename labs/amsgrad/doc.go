// Package amsgrad is the lab that asks whether AMSGrad's mend of Adam (Reddi,
// Kale and Kumar 2018) changes test accuracy on real data.
//
// It trains logistic regression on a9a and the CNN on CIFAR-10 with AdaGrad,
// RMSProp, Adam and AMSGrad. One sweep tunes each optimizer's rate on a share of
// the training data, and a second repeats the best rates with more seeds. A seed
// gives every optimizer the same first weights and batches, so their results pair up.
package amsgrad
