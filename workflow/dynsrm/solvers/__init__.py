"""The solvers that several families share."""
