"""Error rates of transcripts against references, counted as NIST's sclite counts them."""

from asr.scoring.report import Report, UtteranceScore, score

__all__ = ["Report", "UtteranceScore", "score"]
