"""The mathematics and the solver, on NumPy alone."""
