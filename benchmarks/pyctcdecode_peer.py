"""pyctcdecode with its defaults, for `ctc.py`. It needs NumPy 1, so it runs in an environment of its own.

    python pyctcdecode_peer.py LABELS.json LM.arpa SCORES.npz ...

For each file of scores it prints a line of JSON: the transcripts by id, and the least CPU seconds of three passes.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from pyctcdecode import build_ctcdecoder

labels, arpa, *files = sys.argv[1:]
decoder = build_ctcdecoder([label.lower() for label in json.loads(Path(labels).read_text())], arpa)
for file in files:
    scores = {key: rows.astype(np.float32) for key, rows in np.load(file).items()}
    seconds = []
    for _ in range(3):
        began = time.process_time()
        texts = {key: decoder.decode(rows) for key, rows in scores.items()}
        seconds.append(time.process_time() - began)
    print(json.dumps({"texts": texts, "seconds": min(seconds)}))
