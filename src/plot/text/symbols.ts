// Where two characters share a command, the later one is what that command shows as.
const PAIRS =
  'ϵepsilon ϑvartheta ϕphi ϱvarrho ςvarsigma µmu ∆Delta ☉odot ∼sim ' +
  'αalpha βbeta γgamma δdelta εepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ' +
  'ρrho σsigma τtau υupsilon φphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ' +
  'ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega ℓell ℏhbar ×times ±pm ⊙odot ⊕oplus ·cdot ≤leq ≥geq ≠neq ' +
  '≈approx ≃simeq ∝propto ∞infty ∂partial ∇nabla ∑sum √sqrt ⋆star ∘circ ′prime ⟨langle ⟩rangle ' +
  '∥parallel ⊥perp ∈in →to \\backslash ~sim |vert';

/** Characters with the names of their LaTeX commands. pdfLaTeX cannot set them from Unicode. */
export const SYMBOLS = new Map(PAIRS.split(' ').map((pair) => [pair[0], pair.slice(1)]));

/** The commands of accents, with their combining characters. */
export const ACCENTS = new Map(
  Object.entries({hat: '\u0302', tilde: '\u0303', bar: '\u0304', dot: '\u0307', vec: '\u20d7'}),
);
