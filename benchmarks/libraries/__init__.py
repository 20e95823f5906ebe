"""One module for each library. Its `calls(problem, ...)` gives the four operations."""
