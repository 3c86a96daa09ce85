// Package graph turns a list of edges into the sparse matrices of an undirected graph.
package graph
