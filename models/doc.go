// Package models describes networks as Gorgonia graphs.
//
// A [Model] holds no numbers. It lists its parameters, draws their initial
// values, and builds its [Graph] for a batch size. [Graph.Lower] then turns that
// graph into autograd values over one flat vector of weights, ready to be
// differentiated and compiled for any device.
//
// [GPT] is the GPT-2 architecture. It is written once: training and decoding
// with a cache differ only in how they attend. [CNN] classifies images, and is
// [Stateful] for its batch norms. [MLP] and [LogisticRegression] classify rows of
// numbers, and [TanhNet] fits a number to each row. A [GAN] writes rows.
package models
