"""Time every estimator, metric and transform beside a peer, or beside its floor."""
