"""The benchmark's C2ST by scikit-learn, to check sbi.c2st against.

Usage: python bench/sbibm/c2st.py REFERENCE.csv DRAWS.csv
"""

import sys

import numpy as np
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neural_network import MLPClassifier

if len(sys.argv) != 3:
    sys.exit(__doc__)
reference, draws = (np.loadtxt(path, delimiter=",", skiprows=1) for path in sys.argv[1:])
points = (np.vstack([reference, draws]) - reference.mean(0)) / reference.std(0)
labels = np.repeat([0, 1], [len(reference), len(draws)])
units = 10 * points.shape[1]
network = MLPClassifier((units, units), max_iter=10_000, random_state=1)
folds = KFold(5, shuffle=True, random_state=1)
print(f"{cross_val_score(network, points.astype(np.float32), labels, cv=folds).mean():.4f}")
