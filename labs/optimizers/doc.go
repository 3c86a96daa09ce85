// Package optimizers is the lab that trains a transformer with momentum,
// AdaGrad, Adam, AdamW and Muon on one budget of tokens.
//
// One sweep tunes each optimizer's rate. A second repeats the best rates over
// several seeds, and measures sharpness. A third sets an L2 penalty in Adam
// against AdamW's decoupled decay (Loshchilov and Hutter 2019).
package optimizers
