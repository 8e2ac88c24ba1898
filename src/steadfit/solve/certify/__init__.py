"""Lower bounds on the optimum, and proofs that there is none."""
