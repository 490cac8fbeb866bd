"""Train a Bayesian LSTM: for sensor logs with daily or weekly habits, noise and covariates."""
