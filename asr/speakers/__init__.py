"""Who is speaking: embeddings of voices, verification, identification and diarization."""
