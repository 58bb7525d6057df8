const PAIRS =
  'αalpha βbeta γgamma δdelta εepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ' +
  'ρrho σsigma τtau υupsilon φphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ' +
  'ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega ℓell ×times ±pm ⊙odot ·cdot ≤le ≥ge ≈approx ∞infty ' +
  '∂partial ∑sum √sqrt ⋆star ∘circ ′prime ⟨langle ⟩rangle \\backslash ~sim |vert';

/** Characters with the names of their LaTeX commands. pdfLaTeX cannot set them from Unicode. */
export const SYMBOLS = new Map(PAIRS.split(' ').map((pair) => [pair[0], pair.slice(1)]));
