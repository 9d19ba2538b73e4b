//! Read and write Markov chains, graphs and sequences in common file formats.
