"""Two-scale tone management (Bae, Paris and Durand 2006): the filters, the solver and the transfer."""
