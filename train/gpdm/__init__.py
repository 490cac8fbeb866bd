"""Train a Gaussian process dynamical model: smooth motion in a few latent dimensions."""
