/** Where ρ starts. The weights' standard deviation is σ = softplus(ρ), about e^ρ here. */
export const INITIAL_RHO = -4;

/** The prior on each weight is N(0, PRIOR_STD²). */
export const PRIOR_STD = 1;
