"""What the peers share: the sizes of models.ts, and a line of JSON out for each line in."""
import json
import resource
import sys
import time

MLP_INPUTS, TARGETS, NUM_EXAMPLES = 16, 3, 35_000

# Each convolution: filters, kernel size, whether it is renormalized, and the stride of its pool.
CONVOLUTIONS = {
    "vgg": [(16 if i < 4 else 32, 3, i < 9, 2 if i % 2 else None) for i in range(10)],
    "alexnet": [
        (32, size, False, stride)
        for size, stride in [(11, 4), (5, 2), (3, None), (3, None), (3, 2), (1, None)]
    ],
}

CASE = json.loads(sys.argv[1])


def serve(version, prepare):
    """`prepare(request)` makes the data, and returns a function for one step or one draw."""
    for line in sys.stdin:
        request = json.loads(line)
        run = prepare(request)
        count = request["steps" if request["task"] == "train" else "draws"]
        start = time.perf_counter()
        for _ in range(count):
            total = run()
        ms = (time.perf_counter() - start) * 1000 / count
        assert abs(total) < float("inf")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak_mb = peak / (2**20 if sys.platform == "darwin" else 2**10)
        print(json.dumps({"ms": ms, "peakMb": peak_mb, "version": version}), flush=True)
