"""From a waveform to cepstra."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from asr.audio.reading import from_array
from asr.corpus.given import Audio
from asr.features import mfcc, prediction
from asr.features.cmn import subtract_means
from asr.features.excerpts import Excerpt, Span
from asr.features.framing import FRAMES_PER_SECOND, WINDOW_SECONDS
from asr.features.front_end import BANDS, CEPSTRA, FrontEnd
from asr.plot.canvas import BLUE, FREQUENCY, GREEN, RED, TIME, decibels, heat_map, picture
from lm.errors import InputError

LONGEST_SECONDS = 600
_COLUMNS = 1500  # more than a picture has pixels
_RANGE = 70  # decibels from black to white
_HIGHEST_HZ = 8000


def waveform(
    audio: Audio, sample_rate: int | None = None, *, start: float | None = None, end: float | None = None
) -> Figure:
    """The samples against time. A short enough stretch shows each one."""
    heard = Excerpt.read(audio, sample_rate, (start, end), LONGEST_SECONDS)
    figure, axes = picture(2.4)
    draw_waveform(axes, heard)
    axes.set(xlabel=TIME)
    return figure


def spectrogram(
    audio: Audio,
    sample_rate: int | None = None,
    *,
    start: float | None = None,
    end: float | None = None,
    window: float = WINDOW_SECONDS,
) -> Figure:
    """Power by time and frequency, up to 8 kHz. A `window` of 0.005 s shows formants, and one of 0.04 harmonics."""
    if not 0.001 <= window <= 0.2:
        raise InputError(f"the window must be from 0.001 to 0.2 s, not {window:g}")
    figure, axes = picture(3.2)
    draw_spectrogram(axes, Excerpt.read(audio, sample_rate, (start, end), LONGEST_SECONDS), window)
    axes.set(xlabel=TIME, title=f"{1000 * window:g} ms window")
    return figure


def filterbank(sample_rate: int = 16000, *, bands: int = BANDS) -> Figure:
    """The triangular mel filters, as the front end applies them to the bins of the FFT."""
    if not (4000 <= sample_rate <= 192_000 and 1 <= bands <= 128):
        raise InputError("a filterbank needs a rate from 4,000 to 192,000 Hz, and from 1 to 128 bands")
    weights = mfcc.mel_filterbank(sample_rate, bands)
    (figure, axes) = picture(2.6)
    axes.set_prop_cycle(color=[BLUE, RED])
    axes.plot(np.linspace(0, sample_rate / 2000, len(weights)), weights, linewidth=1)
    axes.set(
        xlabel=FREQUENCY, ylabel="Weight", title=f"{bands} mel filters", xlim=(0, sample_rate / 2000), ylim=(0, 1.05)
    )
    return figure


def cepstra(
    audio: Audio,
    sample_rate: int | None = None,
    *,
    start: float | None = None,
    end: float | None = None,
    features: str = "mfcc",
) -> Figure:
    """The mel energies, above the mean-normalised cepstra of the kind `features`: "mfcc", "plp" or "lpc"."""
    heard = _at_a_models_rate(audio, sample_rate, (start, end))
    values = subtract_means([heard.recording(FrontEnd.with_deltas(heard.rate, features)).cepstra()])[0]
    energies = decibels(mfcc.mel_energies(heard.samples, heard.rate, BANDS))
    figure, (upper, lower) = picture(5, 2, sharex=True)
    heat_map(upper, energies - energies.max(), (heard.start, heard.end, -0.5, BANDS - 0.5), "Energy (dB)", vmin=-_RANGE)
    centres = mfcc.band_edges(heard.rate, BANDS)[1:-1]
    ticks = range(0, BANDS, 4)
    upper.set_yticks(ticks, [f"{centres[band] / 1000:.2f}" for band in ticks])
    upper.set(ylabel="Band centre (kHz)", title="Mel energies")
    most = np.abs(values).max() * 0.8
    extent = (heard.start, heard.end, -0.5, CEPSTRA - 0.5)
    heat_map(lower, values, extent, "Value less its mean", cmap="RdBu_r", vmin=-most, vmax=most)
    lower.set(xlabel=TIME, ylabel="Coefficient number", yticks=range(0, CEPSTRA, 2))
    lower.set_title("MFCCs" if features == "mfcc" else f"{features.upper()} cepstra")
    return figure


def spectra(audio: Audio, sample_rate: int | None = None, *, time: float | None = None) -> Figure:
    """The LPC and PLP spectra of one pre-emphasised frame over its FFT: the frame at `time`, or else a loud vowel.

    PLP's curve is shown with its cube root and loudness weights undone, as the mean power of a bin in each band.
    """
    heard = _at_a_models_rate(audio, sample_rate, (None, None) if time is None else (max(0, time - 0.1), time + 0.1))
    rate = heard.rate
    windows = mfcc.frames(heard.samples, heard.rate)
    loudness = np.einsum("ij,ij->i", windows[:, 1:], windows[:, :-1])  # The shift lets a vowel beat a hiss.
    asked = round(((time or 0) - heard.start) * FRAMES_PER_SECOND, 6)
    frame = int(loudness.argmax() if time is None and len(windows) else asked)
    if not (0 <= frame < len(windows) and np.ptp(windows[frame]) > 0):
        raise InputError(f"{heard.name}: has no sound at that time; choose another")
    power = mfcc.power_spectrum(windows[frame][None]).astype(float)
    filters = mfcc.mel_filterbank(rate, BANDS)
    kilohertz = np.linspace(0, rate / 2000, power.shape[1])
    order = prediction.lpc_order(rate)
    lpc = prediction.levinson_durbin(np.fft.irfft(power)[:, : order + 1]).spectrum(
        np.linspace(0, np.pi, len(kilohertz))
    )
    bands = np.linspace(0, BANDS - 1, 200)
    loudnesses = prediction.perceptual_prediction(power @ filters, rate).spectrum(np.pi * (bands + 1) / (BANDS + 1))
    gains = prediction.equal_loudness(rate, BANDS) * filters.sum(axis=0)
    centres = mfcc.band_edges(rate, BANDS)[1:-1]
    plp = decibels(loudnesses[0]) / prediction.LOUDNESS_POWER - np.interp(bands, range(BANDS), decibels(gains))
    (figure, axes) = picture(3.6)
    top = decibels(power).max()
    axes.plot(kilohertz, decibels(power[0]) - top, color="0.6", linewidth=0.8, label="FFT")
    axes.plot(kilohertz, decibels(lpc[0]) - top, color=RED, label=f"LPC, order {order}")
    axes.plot(
        np.interp(bands, range(BANDS), centres) / 1000,
        plp - top,
        "--",
        color=GREEN,
        linewidth=2,
        label=f"PLP, order {prediction.PLP_ORDER}",
    )
    axes.set(xlabel=FREQUENCY, ylabel="Power (dB)", xlim=(0, rate / 2000), ylim=(-_RANGE - 10, 5))
    axes.set_title(f"The frame at {heard.start + frame / FRAMES_PER_SECOND:.2f} s")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def draw_waveform(axes: Axes, heard: Excerpt) -> None:
    if (count := len(heard.samples)) <= 4 * _COLUMNS:
        times = heard.start + np.arange(count) / heard.rate
        axes.plot(times, heard.samples, ".-" if count <= 200 else "-", color=BLUE, linewidth=0.8)
    else:
        firsts = np.arange(_COLUMNS) * count // _COLUMNS
        low, high = (extreme.reduceat(heard.samples, firsts) for extreme in (np.minimum, np.maximum))
        axes.fill_between(heard.start + firsts / heard.rate, low, high, color=BLUE, linewidth=0.5)
    axes.set(ylabel="Amplitude\n(full scale 1)", xlim=(heard.start, heard.end))


def draw_spectrogram(axes: Axes, heard: Excerpt, window: float) -> None:
    length = round(window * heard.rate)
    hop = 1 + len(heard.samples) // _COLUMNS
    padded = np.pad(heard.samples, (length // 2, length - length // 2))
    windows = np.lib.stride_tricks.sliding_window_view(padded, length)[::hop]
    size = 2 * (max(length, heard.rate // 32) // 2 + 1)
    bins = min(size // 2, _HIGHEST_HZ * size // heard.rate)
    power = decibels(np.abs(np.fft.rfft(windows * np.hanning(length).astype(np.float32), size)[:, : bins + 1]) ** 2)
    extent = heard.start, heard.end, 0, bins * heard.rate / size / 1000
    heat_map(
        axes, power - max(power.max(), -120), extent, "Power (dB)", vmin=-_RANGE, vmax=0, interpolation="antialiased"
    )
    axes.set(ylabel=FREQUENCY)


def _at_a_models_rate(audio: Audio, sample_rate: int | None, span: Span) -> Excerpt:
    heard = Excerpt.read(audio, sample_rate, span, LONGEST_SECONDS)
    rate = 8000 if heard.rate < 16000 else 16000
    return heard._replace(samples=from_array(heard.samples, heard.rate, rate), rate=rate)
