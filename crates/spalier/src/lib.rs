//! Fast, exact hidden Markov models.
