"""Error rate against speed, beside PocketSphinx in the same run: whole processes on one core, each utterance alone.

python benchmarks/decoding.py MANIFEST [--small-model DIR] [--picture docs/speed.png] [--peer-stride N]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import soundfile
from measuring import ASR, measure, wer
from staging import rows_of

PEER = sys.executable, Path(__file__).with_name("pocketsphinx_peer.py")
HEADLINE = ("PocketSphinx", "default"), ("Network", "default"), ("Network", "fast")
SAMPLE = Path(__file__).parents[1] / "samples" / "synthetic.flac"


def draw(curves: dict[str, list[tuple[str, float, float]]], picture: str) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(7, 4.2), layout="constrained")
    for name, points in curves.items():
        points.sort(key=lambda point: point[1])
        axes.plot(*list(zip(*points, strict=True))[1:], "o-", label=name)
        offset, side = ((0, -14), "center") if name == "Network" else ((0, 7), "center")  # clear of the other curves
        for setting, speed, errors in points:
            axes.annotate(setting, (speed, errors), xytext=offset, textcoords="offset points", ha=side, fontsize=9)
    axes.set(xscale="log", xlabel="Speed on one core (times PocketSphinx's default)", ylabel="Word error rate (%)")
    axes.set_xticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
    axes.margins(x=0.1)
    axes.set_ylim(0, 1.15 * axes.get_ylim()[1])
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(picture, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--small-model", help="also measure this model, trained on train-clean-5")
    parser.add_argument("--picture")
    parser.add_argument(
        "--peer-stride", type=int, default=1, help="give PocketSphinx every Nth utterance, and scale its time"
    )
    arguments = parser.parse_args()
    models = {"Network": [], "GMM": ["--scorer", "gmm"]}
    if arguments.small_model:
        models["Network, 5 hours"] = ["--model", arguments.small_model]
    for model in models.values():
        measure(*ASR, "decode", SAMPLE, *model)  # fills the compile cache
    with tempfile.TemporaryDirectory() as scratch:
        heard = Path(scratch, "heard.txt")
        rows, part = rows_of(arguments.manifest), Path(scratch, "part.tsv")
        whole = Path(scratch, "whole.tsv")
        for path, stride in (whole, 1), (part, arguments.peer_stride):
            lines = [f"{row['id']}\t{row['audio']}\t{row['text']}\n" for row in rows[::stride]]
            path.write_text("id\taudio\ttext\n" + "".join(lines), encoding="utf-8")
        seconds = [soundfile.info(row["audio"]).duration for row in rows]
        scale = sum(seconds) / sum(seconds[:: arguments.peer_stride])
        runs = [("PocketSphinx", name, (*PEER, part, heard, name)) for name in ("default", "fast")]
        for name, model in models.items():
            decode = *ASR, "decode", whole, "--output", heard, *model
            runs += [
                (name, preset, (*decode, "--preset", preset))
                for preset in ("accurate", "default", "fast")[bool(model) :]
            ]
        runs.sort(key=lambda run: run[:2] not in HEADLINE)  # so that a run which is cut short has them
        curves, usages = {}, {}
        for name, setting, command in runs:
            usage, is_peer = measure(*command), name == "PocketSphinx"
            usages[name, setting] = usage = (
                usage._replace(cpu=usage.cpu * scale, wall=usage.wall * scale) if is_peer else usage
            )
            speed, errors = usages[runs[0][:2]].cpu / usage.cpu, wer(part if is_peer else whole, heard)
            curves.setdefault(name, []).append((setting, speed, errors))
            print(
                f"{name:<20}{setting:<9} WER {errors:5.2f} {usage} {speed:5.1f} times the first row's speed", flush=True
            )
    if arguments.picture:
        draw(curves, arguments.picture)


if __name__ == "__main__":
    main()
